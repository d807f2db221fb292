! GPT-2's tokenizer. Text is UTF-8, and its trailing blanks count.
module tokenizer
  use, intrinsic :: iso_fortran_env, only: int64
  use string_maps, only: none
  use unicode_tables, only: unicode_classes, uc_space
  use vocabularies, only: vocabulary, load, pair_key, read_character
  implicit none
  private
  public :: vocabulary, load, encode, decode

  character(*), parameter :: end_of_text = "<|endoftext|>"
contains
  ! With `special`, the end-of-text token is recognised.
  function encode(vocab, text, special) result(ids)
    type(vocabulary), intent(in) :: vocab
    character(*), intent(in) :: text
    logical, intent(in) :: special
    integer, allocatable :: ids(:)
    integer :: at, last, found, length, used, end_id
    end_id = merge(vocab%ids%get(end_of_text), none, special)
    allocate (ids(len(text)))
    used = 0
    at = 1
    do
      ! The text before a special token is split as if it ended there.
      found = 0
      if (end_id /= none) found = index(text(at:), end_of_text)
      last = merge(at + found - 2, len(text), found > 0)
      do while (at <= last)
        length = first_piece(text(at:last))
        call merge_piece(vocab, text(at:at + length - 1), ids, used)
        at = at + length
      end do
      if (found == 0) exit
      used = used + 1
      ids(used) = end_id
      at = at + len(end_of_text)
    end do
    ids = ids(:used)
  end function

  ! The exact bytes. `text` is left unallocated if an ID has no token.
  subroutine decode(vocab, ids, text)
    type(vocabulary), intent(in) :: vocab
    integer, intent(in) :: ids(:)
    character(:), allocatable, intent(out) :: text
    integer :: i, used
    if (any(ids < 0 .or. ids > ubound(vocab%tokens, 1))) return
    used = 0
    do i = 1, size(ids)
      if (.not. allocated(vocab%tokens(ids(i))%bytes)) return
      used = used + len(vocab%tokens(ids(i))%bytes)
    end do
    allocate (character(used) :: text)
    used = 0
    do i = 1, size(ids)
      associate (token => vocab%tokens(ids(i)))
        text(used + 1:used + len(token%bytes)) = token%bytes
        used = used + len(token%bytes)
      end associate
    end do
  end subroutine

  ! The length of the first match of
  !     's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
  pure integer function first_piece(text) result(length)
    character(*), intent(in) :: text
    character(3), parameter :: contractions(*) = ["'s ", "'t ", "'re", "'ve", "'m ", "'ll", "'d "]
    integer :: i, at, code, classes, without_last
    do i = 1, merge(size(contractions), 0, text(1:1) == "'")
      length = len_trim(contractions(i))
      if (text(:min(length, len(text))) == contractions(i)) return
    end do

    ! Anything else is a run of one class, which a single space may lead.
    without_last = merge(1, 0, text(1:1) == " " .and. len(text) > 1)
    at = without_last + 1
    call read_character(text, at, code)
    classes = unicode_classes(code)
    length = at - 1
    do while (at <= len(text))
      call read_character(text, at, code)
      if (unicode_classes(code) /= classes) exit
      without_last = length
      length = at - 1
    end do
    ! A run of white space leaves its last character to whatever follows.
    if (classes == uc_space .and. length < len(text) .and. without_last > 0) length = without_last
  end function

  ! Applies the earliest merge in the list, the leftmost of equals, until none applies.
  subroutine merge_piece(vocab, piece, ids, used)
    type(vocabulary), intent(in) :: vocab
    character(*), intent(in) :: piece
    integer, intent(inout) :: ids(:), used
    ! A linked list of parts, each kept at the place of its first byte.
    integer, allocatable :: part(:), before(:), after(:), rank(:)
    integer(int64), allocatable :: heap(:) ! of rank * 2**32 + place, the least first
    integer(int64) :: least
    integer :: n, at, gone, queued
    n = len(piece)
    allocate (part(n), before(n + 1), after(n), rank(n), heap(2 * n))
    do at = 1, n
      part(at) = vocab%byte_ids(ichar(piece(at:at)))
      before(at) = at - 1
      after(at) = at + 1
    end do
    queued = 0
    do at = 1, n
      call rank_pair(at)
    end do
    do while (queued > 0)
      call pop(heap, queued, least)
      at = int(ibits(least, 0, 32))
      if (rank(at) /= shiftr(least, 32)) cycle ! the pair has changed since it was queued
      gone = after(at)
      part(at) = vocab%merged(rank(at))
      rank(gone) = none
      after(at) = after(gone)
      before(after(at)) = at
      call rank_pair(at)
      if (at > 1) call rank_pair(before(at))
    end do
    at = 1
    do while (at <= n)
      used = used + 1
      ids(used) = part(at)
      at = after(at)
    end do
  contains
    subroutine rank_pair(left)
      integer, intent(in) :: left
      rank(left) = none
      if (after(left) <= n) rank(left) = vocab%ranks%get(pair_key(part(left), part(after(left))))
      if (rank(left) /= none) call push(heap, queued, shiftl(int(rank(left), int64), 32) + left)
    end subroutine
  end subroutine

  pure subroutine push(heap, queued, item)
    integer(int64), intent(inout) :: heap(:)
    integer, intent(inout) :: queued
    integer(int64), intent(in) :: item
    integer :: at
    queued = queued + 1
    at = queued
    do while (at > 1)
      if (heap(at / 2) <= item) exit
      heap(at) = heap(at / 2)
      at = at / 2
    end do
    heap(at) = item
  end subroutine

  pure subroutine pop(heap, queued, least)
    integer(int64), intent(inout) :: heap(:)
    integer, intent(inout) :: queued
    integer(int64), intent(out) :: least
    integer(int64) :: item
    integer :: at, child
    least = heap(1)
    item = heap(queued)
    queued = queued - 1
    at = 1
    do while (2 * at <= queued)
      child = 2 * at
      if (heap(min(child + 1, queued)) < heap(child)) child = child + 1
      if (item <= heap(child)) exit
      heap(at) = heap(child)
      at = child
    end do
    heap(at) = item
  end subroutine
end module
