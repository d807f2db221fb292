! Reads GPT-2's vocab.json and merges.txt. Once read, a token is its bytes.
module vocabularies
  use string_maps, only: string_map, none
  implicit none
  private
  public :: load, pair_key, read_character

  character, parameter :: newline = achar(10), backslash = achar(92)

  type :: token
    character(:), allocatable :: bytes ! not allocated for an ID that has no token
  end type

  type, public :: vocabulary
    type(token), allocatable :: tokens(:) ! by ID, from 0
    type(string_map) :: ids               ! by a token's bytes
    type(string_map) :: ranks             ! a merge's place in the list, by pair_key
    integer, allocatable :: merged(:)     ! the ID that a merge forms, by rank
    integer :: byte_ids(0:255)
  end type
contains
  subroutine load(vocab, vocab_path, merges_path)
    type(vocabulary), intent(out) :: vocab
    character(*), intent(in) :: vocab_path, merges_path
    integer :: byte
    call read_tokens(vocab, contents(vocab_path))
    vocab%byte_ids = [(vocab%ids%get(char(byte)), byte = 0, 255)]
    if (any(vocab%byte_ids == none)) error stop "vocab.json: a byte has no token"
    call read_merges(vocab, contents(merges_path) // newline)
  end subroutine

  pure function pair_key(left, right) result(key)
    integer, intent(in) :: left, right
    character(2 * storage_size(left) / storage_size("a")) :: key
    key = transfer([left, right], key)
  end function

  ! Reads the UTF-8 character at text(at:), and moves `at` past it.
  pure subroutine read_character(text, at, code)
    character(*), intent(in) :: text
    integer, intent(inout) :: at
    integer, intent(out) :: code
    integer :: more
    code = ichar(text(at:at))
    more = min(count(code >= [192, 224, 240]), len(text) - at)
    if (more > 0) code = ibits(code, 0, 6 - more)
    do at = at + 1, at + more
      code = 64 * code + ibits(ichar(text(at:at)), 0, 6)
    end do
  end subroutine

  function contents(path) result(text)
    character(*), intent(in) :: path
    character(:), allocatable :: text
    integer :: unit, bytes
    open (newunit=unit, file=path, access="stream", status="old", action="read")
    inquire (unit, size=bytes)
    allocate (character(bytes) :: text)
    read (unit) text
    close (unit)
  end function

  ! The files spell each byte as a printable character: as itself, or from U+0100 onwards.
  function unspelled(text, json) result(bytes)
    character(*), intent(in) :: text
    logical, intent(in) :: json
    character(:), allocatable :: bytes
    integer :: at, code, i
    integer, parameter :: moved(256:323) = [(i, i = 0, 32), (i, i = 127, 160), 173]
    bytes = ""
    at = 1
    do while (at <= len(text))
      call read_character(text, at, code)
      if (json .and. code == ichar(backslash)) then
        call read_character(text, at, code)
        if (code == ichar("u")) then
          read (text(at:min(at + 3, len(text))), "(z4)") code
          at = at + 4
        end if
      end if
      if (code > ubound(moved, 1)) error stop "not a byte-level token: " // text
      if (code > 255) code = moved(code)
      bytes = bytes // char(code)
    end do
  end function

  subroutine read_tokens(vocab, json)
    type(vocabulary), intent(inout) :: vocab
    character(*), intent(in) :: json
    type(token), allocatable :: listed(:)
    integer, allocatable :: ids(:)
    integer :: at, first, most, n, i
    most = occurrences(json, ":")
    allocate (listed(most), ids(most))
    n = 0
    at = 1
    do while (index(json(at:), '"') > 0)
      first = at + index(json(at:), '"')
      at = first
      do while (at < len(json))
        if (json(at:at) == '"') exit
        at = at + merge(2, 1, json(at:at) == backslash)
      end do
      if (min(index(json(at:), ":"), scan(json(at:), ",}")) == 0) &
        error stop "vocab.json is cut short"
      n = n + 1
      listed(n)%bytes = unspelled(json(first:at - 1), json=.true.)
      at = at + index(json(at:), ":")
      read (json(at:at + scan(json(at:), ",}") - 2), *) ids(n)
    end do
    if (n == 0 .or. any(ids(:n) < 0)) error stop "vocab.json has no tokens, or a negative ID"
    allocate (vocab%tokens(0:maxval(ids(:n))))
    call vocab%ids%reserve(n)
    do i = 1, n
      vocab%tokens(ids(i)) = listed(i)
      call vocab%ids%put(listed(i)%bytes, ids(i))
    end do
  end subroutine

  subroutine read_merges(vocab, text)
    type(vocabulary), intent(inout) :: vocab
    character(*), intent(in) :: text
    character(:), allocatable :: line, left, right
    integer :: at, rank, ids(3)
    allocate (vocab%merged(occurrences(text, newline)))
    call vocab%ranks%reserve(size(vocab%merged))
    at = 1
    do rank = 1, size(vocab%merged)
      line = text(at:at + scan(text(at:), newline // achar(13)) - 2)
      at = at + index(text(at:), newline)
      ! Only the header is a comment: "# #" is a merge.
      if (len(line) == 0 .or. index(line, "#version") == 1) cycle
      left = unspelled(line(:index(line, " ") - 1), json=.false.)
      right = unspelled(line(index(line, " ") + 1:), json=.false.)
      ids = [vocab%ids%get(left), vocab%ids%get(right), vocab%ids%get(left // right)]
      if (any(ids == none)) error stop "merges.txt does not belong to vocab.json: " // line
      call vocab%ranks%put(pair_key(ids(1), ids(2)), rank)
      vocab%merged(rank) = ids(3)
    end do
  end subroutine

  pure integer function occurrences(text, sought)
    character(*), intent(in) :: text
    character, intent(in) :: sought
    occurrences = count(transfer(text, sought, len(text)) == sought)
  end function
end module
