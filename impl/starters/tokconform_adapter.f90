! Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
! A call that fails sets status = "error " // its one-line message.
program tokconform_adapter
  use, intrinsic :: iso_fortran_env, only: input_unit, output_unit
  implicit none
  character(:), allocatable :: line, text, second, status, number, op
  integer, allocatable :: ids(:), bytes(:)
  integer :: used, got, io, at, limit, i

  ! Load your tokenizer here, once. get_command_argument reads the words of tokconform.toml's `port`.
  line = " "
  write (output_unit, "(a)") "ready 1 encode decode"
  do
    flush (output_unit)
    call read_request()
    if (.not. is_iostat_eor(io)) exit
    status = "ok"
    select case (op)
    case ("encode")
      ! `text` is UTF-8. Its trailing blanks count: use len, never trim or len_trim.
      ! The spelling of a special token is ordinary text. Add no BOS or EOS.
      status = "unsupported" ! YOUR CALL: set ids to the token IDs
    case ("decode")
      ! Special tokens are spelled out.
      status = "unsupported" ! YOUR CALL: set text to the exact bytes
    ! Add a case for whatever else your tokenizer does, and name it in the ready line:
    !   encode_special    special tokens are recognised
    !   encode_wrapped    and BOS, EOS and the like are added
    !   encode_offsets    as encode_special: ID, first byte from 0, end, for each token
    !   encode_truncated  as encode_wrapped, cut to `limit`
    !   encode_pair       `text` and `second`: ID, type ID, for each token. A limit of 0 is none
    !   decode_plain      text, with U+FFFD for what is ill-formed and no special tokens
    case default
      status = "unsupported"
    end select
    call write_reply()
  end do

contains ! The rest is the protocol.

  subroutine read_request()
    used = 0
    do ! Start small and double: gfortran holds on to every line that one read takes whole.
      if (len(line) <= 2 * used) line = line // repeat(" ", len(line) + 1)
      read (input_unit, "(a)", advance="no", size=got, iostat=io) line(used + 1:2 * used + 1)
      used = used + got
      if (io /= 0) exit
    end do
    if (.not. is_iostat_eor(io)) return
    at = 1
    call read_word(number)
    call read_word(op)
    text = ""
    ids = [integer ::]
    if (op == "encode_truncated" .or. op == "encode_pair") limit = next_integer()
    if (index(op, "encode") == 1) call read_text(text)
    if (op == "encode_pair") call read_text(second)
    if (index(op, "decode") /= 1) return
    i = next_integer()
    ids = spread(0, 1, i)
    if (i > 0) read (line(at:used), *) ids
  end subroutine

  subroutine read_word(word)
    character(:), allocatable, intent(out) :: word
    word = line(at:at + index(line(at:used) // " ", " ") - 2)
    at = at + len(word) + 1
  end subroutine

  integer function next_integer()
    character(:), allocatable :: word
    call read_word(word)
    read (word, *) next_integer
  end function

  ! A text is a count of bytes and, unless that is 0, their hex.
  subroutine read_text(into)
    character(:), allocatable, intent(out) :: into
    integer :: n
    n = next_integer()
    bytes = spread(0, 1, n)
    if (n > 0) read (line(at:at + 2 * n - 1), "(*(z2))") bytes
    if (n > 0) at = at + 2 * n + 1
    into = repeat(" ", n)
    do i = 1, n
      into(i:i) = char(bytes(i))
    end do
  end subroutine

  subroutine write_reply()
    if (status /= "ok") then
      do i = 1, len(status)
        if (status(i:i) < " " .or. status(i:i) > "~") status(i:i) = " "
      end do
      write (output_unit, "(a, 1x, a)") number, status
    else if (index(op, "decode") == 1) then
      bytes = [(iand(ichar(text(i:i)), 255), i = 1, len(text))]
      write (output_unit, "(a, 1x, *(z2.2))") number // " ok", bytes
    else
      write (output_unit, "(a, *(1x, i0))") number // " ok", ids
    end if
  end subroutine
end program
