! Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
! A call that fails sets status = "error " // its one-line message.
program tokconform_adapter
  use, intrinsic :: iso_fortran_env, only: input_unit, output_unit
  implicit none
  character(:), allocatable :: line, text, status
  character(64) :: number, op, count
  integer, allocatable :: ids(:), bytes(:)
  integer :: used, got, io, start, n, i

  ! Load your tokenizer here, once. get_command_argument reads the words of tokconform.toml's `port`.
  line = " "
  text = ""
  write (output_unit, "(a)") "ready 1 encode decode"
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
    status = "ok"
    bytes = [integer ::]
    ids = [integer ::]
    select case (op)
    case ("encode")
      bytes = spread(0, 1, n)
      if (n > 0) read (line(start:used), "(*(z2))") bytes
      text = repeat(" ", n)
      do i = 1, n
        text(i:i) = char(bytes(i))
      end do
      ! `text` is UTF-8. Its trailing blanks count: use len, never trim or len_trim.
      ! The spelling of a special token is ordinary text. Add no BOS or EOS.
      status = "unsupported" ! YOUR CALL: set ids to the token IDs
      if (status == "ok") write (output_unit, "(a, *(1x, i0))") trim(number) // " ok", ids
    case ("decode")
      ids = spread(0, 1, n)
      if (n > 0) read (line(start:used), *) ids
      ! Special tokens are spelled out.
      status = "unsupported" ! YOUR CALL: set text to the exact bytes
      bytes = [(iand(ichar(text(i:i)), 255), i = 1, len(text))]
      if (status == "ok") write (output_unit, "(a, 1x, *(z2.2))") trim(number) // " ok", bytes
    case default
      status = "unsupported"
    end select
    do i = 1, len(status)
      if (status(i:i) < " " .or. status(i:i) > "~") status(i:i) = " "
    end do
    if (status /= "ok") write (output_unit, "(a, 1x, a)") trim(number), status
  end do
end program
