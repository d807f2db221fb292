! Connects the tokenizer to tokconform. Usage: adapter VOCAB.JSON MERGES.TXT
program adapter
  use, intrinsic :: iso_fortran_env, only: input_unit, output_unit
  use tokenizer, only: vocabulary, load, encode, decode
  implicit none

  if (command_argument_count() /= 2) error stop "Usage: adapter VOCAB.JSON MERGES.TXT"
  call serve()
contains
  subroutine serve()
    type(vocabulary) :: vocab
    character(:), allocatable :: line
    character(64) :: number, op, count
    integer :: used, got, io, start, n
    call load(vocab, argument(1), argument(2))
    write (output_unit, "(a)") "ready 1 encode encode_special decode"
    line = " "
    do
      flush (output_unit)
      used = 0
      do ! Start small and double: gfortran holds on to every line that one read takes whole.
        if (len(line) <= 2 * used) line = line // repeat(" ", len(line) + 1)
        read (input_unit, "(a)", advance="no", size=got, iostat=io) line(used + 1:2 * used + 1)
        used = used + got
        if (io /= 0) exit
      end do
      if (.not. is_iostat_eor(io)) exit
      read (line(:used), *) number, op, count
      read (count, *) n
      start = len_trim(number) + len_trim(op) + len_trim(count) + 4
      write (output_unit, "(a, 1x)", advance="no") trim(number)
      select case (op)
      case ("encode", "encode_special")
        call answer_encode(vocab, line(start:used), n, special=op == "encode_special")
      case ("decode")
        call answer_decode(vocab, line(start:used), n)
      case default
        write (output_unit, "(a)") "unsupported"
      end select
    end do
  end subroutine

  subroutine answer_encode(vocab, hex, n, special)
    type(vocabulary), intent(in) :: vocab
    character(*), intent(in) :: hex
    integer, intent(in) :: n
    logical, intent(in) :: special
    character(:), allocatable :: text
    integer, allocatable :: bytes(:), ids(:)
    integer :: i
    allocate (bytes(n))
    allocate (character(n) :: text)
    if (n > 0) read (hex, "(*(z2))") bytes
    do i = 1, n
      text(i:i) = char(bytes(i))
    end do
    allocate (ids, source=encode(vocab, text, special))
    write (output_unit, "(a, *(:, 1x, i0))") "ok", ids
  end subroutine

  subroutine answer_decode(vocab, numbers, n)
    type(vocabulary), intent(in) :: vocab
    character(*), intent(in) :: numbers
    integer, intent(in) :: n
    character(:), allocatable :: text
    integer, allocatable :: ids(:)
    integer :: io, i
    allocate (ids(n))
    io = 0
    if (n > 0) read (numbers, *, iostat=io) ids ! This fails for an ID too large for an integer.
    if (io == 0) call decode(vocab, ids, text)
    if (allocated(text)) then
      write (output_unit, "(a, :, 1x, *(z2.2))") "ok", (ichar(text(i:i)), i = 1, len(text))
    else
      write (output_unit, "(a)") "error unknown ID"
    end if
  end subroutine

  function argument(n) result(text)
    integer, intent(in) :: n
    character(:), allocatable :: text
    integer :: length
    call get_command_argument(n, length=length)
    allocate (character(length) :: text)
    call get_command_argument(n, text)
  end function
end program
