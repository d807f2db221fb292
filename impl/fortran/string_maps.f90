! A hash table from strings of bytes to integers.
module string_maps
  use, intrinsic :: iso_fortran_env, only: int64
  implicit none
  private

  integer, parameter, public :: none = -1

  type :: slot
    character(:), allocatable :: key
    integer :: value = none
  end type

  type, public :: string_map
    type(slot), allocatable, private :: slots(:)
  contains
    procedure :: reserve, put, get
  end type
contains
  ! Call this first, with the most keys that there can be.
  subroutine reserve(map, most)
    class(string_map), intent(out) :: map
    integer, intent(in) :: most
    allocate (map%slots(0:2 * most))
  end subroutine

  subroutine put(map, key, value)
    class(string_map), intent(inout) :: map
    character(*), intent(in) :: key
    integer, intent(in) :: value
    integer :: at
    at = place(map, key)
    map%slots(at)%key = key
    map%slots(at)%value = value
  end subroutine

  pure integer function get(map, key)
    class(string_map), intent(in) :: map
    character(*), intent(in) :: key
    get = map%slots(place(map, key))%value
  end function

  pure integer function place(map, key) result(at)
    type(string_map), intent(in) :: map
    character(*), intent(in) :: key
    integer(int64) :: hash
    integer :: i
    hash = 0
    do i = 1, len(key) ! Reduced at each step, because Fortran's integers must not overflow.
      hash = modulo((hash + ichar(key(i:i)) + 1) * 16777619_int64, 2147483647_int64)
    end do
    at = modulo(int(hash), size(map%slots))
    do while (allocated(map%slots(at)%key))
      ! On its own, == takes "a" and "a " to be equal.
      if (len(map%slots(at)%key) == len(key) .and. map%slots(at)%key == key) return
      at = modulo(at + 1, size(map%slots))
    end do
  end function
end module
