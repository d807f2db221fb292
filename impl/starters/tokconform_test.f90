! Tests a tokenizer against the vectors in the files that are its arguments.
! Fill in the two lines marked YOUR CALL. To accept a failure, add "known_to_fail": true to its line.
program tokconform_test
  implicit none
  character(:), allocatable :: line, header, vocabulary, probe, op, text, second, status
  character(4096) :: path
  integer, allocatable :: ids(:)
  integer :: limit, argument, number, file, io, judged = 0, known = 0, skipped = 0, failed = 0

  ! Load your tokenizer here, once.
  do argument = 1, command_argument_count()
    call get_command_argument(argument, path)
    open (newunit=file, file=trim(path), status="old", action="read")
    header = ""
    do number = 1, huge(1) - 1
      call read_line()
      if (value_at(line, "tokconform") > 0) then
        header = line
      else if (verify(line, " " // achar(9) // achar(13)) > 0) then
        call judge()
      end if
      if (.not. is_iostat_eor(io)) exit
    end do
    close (file)
  end do
  print "(i0, a, i0, a, i0, a)", judged, " vectors judged, ", known, " known to fail, ", skipped, " skipped"
  if (judged == 0) print "(a)", "No vector was judged. Fill in YOUR CALL, and name the files of vectors."
  if (failed > 0 .or. judged == 0) stop 1

contains

  ! Sets ids, or for decoding text. A call that fails sets status to its message.
  subroutine answer()
    ! Use your tokenizer for `vocabulary`. If `probe` names a folder, which is beside the file of
    ! vectors, load the files there instead.
    if (len(probe) > 0) op = "probe"
    select case (op)
    case ("encode")
      ! The trailing blanks of `text` count. A special token's spelling is ordinary text.
      status = "skip" ! YOUR CALL: set ids to the token IDs of text, with no BOS or EOS
    case ("decode")
      status = "skip" ! YOUR CALL: set text to the exact bytes of ids
    ! Add a case for each other operation of your adapter. Some take `second` and `limit`.
    ! For offsets and pairs, give all the IDs, and after them all the spans or type IDs.
    case default
      status = "skip"
    end select
  end subroutine

  ! The rest reads the files.

  subroutine read_line()
    character(4096) :: part
    integer :: got
    line = ""
    do
      read (file, "(a)", advance="no", size=got, iostat=io) part
      line = line // part(:got)
      if (io /= 0) exit
    end do
  end subroutine

  ! Where a key's value starts, or 0. A string cannot hold the key, since its quotes are escaped.
  integer function value_at(json, key) result(at)
    character(*), intent(in) :: json, key
    at = 1
    do while (index(json(at:), '"' // key // '"') > 0)
      at = at + index(json(at:), '"' // key // '"') + len(key) + 1
      if (index(adjustl(json(at:)), ":") == 1) then
        at = at + verify(json(at:), ": " // achar(9)) - 1
        return
      end if
    end do
    at = 0
  end function

  function string(json, key) result(found)
    character(*), intent(in) :: json, key
    character(:), allocatable :: found
    integer :: at, code, low, more, i
    found = ""
    at = value_at(json, key) + 1
    do while (at > 1 .and. at < len(json))
      if (json(at:at) == '"') exit
      if (json(at:at + 1) == "\u") then
        read (json(at + 2:at + 5), "(z4)") code
        if (code / 1024 == 54) then ! the first of two surrogates
          at = at + 6
          read (json(at + 2:at + 5), "(z4)") low
          code = 65536 + mod(code, 1024) * 1024 + mod(low, 1024)
        end if
        more = count(code > [127, 2047, 65535])
        found = found // char(merge(256 - 2**(7 - more), 0, more > 0) + code / 64**more)
        do i = more - 1, 0, -1
          found = found // char(128 + mod(code / 64**i, 64))
        end do
        at = at + 6
      else if (json(at:at) == "\") then
        i = index("btn_fr", json(at + 1:at + 1))
        found = found // merge(achar(7 + i), json(at + 1:at + 1), i > 0)
        at = at + 2
      else
        found = found // json(at:at)
        at = at + 1
      end if
    end do
  end function

  ! All the numbers in a key's value, however they are nested.
  function numbers(key) result(found)
    character(*), intent(in) :: key
    integer, allocatable :: found(:)
    integer :: first, at, digit, depth
    found = [integer ::]
    first = value_at(line, key)
    depth = 0
    do at = first, merge(len(line), -1, first > 0)
      digit = index("0123456789", line(at:at)) - 1
      depth = depth + scan(line(at:at), "[{") - scan(line(at:at), "]}")
      if (digit < 0 .and. depth <= 0) exit
      if (digit < 0) cycle
      if (scan(line(at - 1:at - 1), "0123456789") == 0) found = [found, 0]
      found(size(found)) = 10 * found(size(found)) + digit
    end do
  end function

  subroutine judge()
    character(:), allocatable :: hex
    character(4200) :: place
    integer, allocatable :: expected(:), bytes(:)
    logical :: decodes, right, marked
    integer :: i
    write (place, "(a, ':', i0)") trim(path), number
    vocabulary = string(line // header, "vocabulary")
    probe = string(line, "probe")
    op = string(line, "op")
    if (len(op) == 0) error stop trim(place) // ': this vector has no "op"'
    decodes = index(op, "decode") == 1
    text = string(line, "text")
    second = string(line, "second")
    limit = sum(numbers("limit"))
    ids = numbers("ids")
    hex = string(line, "hex")
    allocate (bytes(len(hex) / 2))
    if (len(hex) > 0) read (hex, "(*(z2))") bytes
    if (decodes) then
      call move_alloc(bytes, expected)
    else
      allocate (expected, source=numbers("expected"))
      do i = 1, size(bytes)
        text = text // char(bytes(i))
      end do
    end if
    status = "ok"
    call answer()
    if (status == "skip") skipped = skipped + 1
    if (status == "skip") return
    judged = judged + 1
    if (decodes) ids = [(iand(ichar(text(i:i)), 255), i = 1, len(text))]
    right = status == "ok" .and. size(ids) == size(expected)
    if (right) right = all(ids == expected)
    if (value_at(line, "expected") == 0) right = .true. ! Such a vector must only not crash.
    i = value_at(line, "known_to_fail")
    marked = i > 0 .and. index(line(max(i, 1):), "true") == 1
    if (right .eqv. marked) failed = failed + 1
    if (right .and. marked) then
      print "(2a)", trim(place), ' passes now: remove its "known_to_fail"'
    else if (marked) then
      known = known + 1
    else if (.not. right) then
      print "(3a, *(1x, i0))", trim(place), ": got ", status, ids(:min(size(ids), 50))
      print "(a)", line(:min(len(line), 400))
    end if
  end subroutine
end program
