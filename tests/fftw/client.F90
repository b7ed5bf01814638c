! A user of FFTW's legacy Fortran interface. It calls every planner, with lengths, strides and kinds
! that differ from axis to axis, and writes each result as a count and that many doubles.
#ifdef SINGLE_PRECISION
#define X(name) sfftw_/**/name
#define PRECISION 4
#else
#define X(name) dfftw_/**/name
#define PRECISION 8
#endif

program client
  implicit none
  include 'fftw3.f'
  integer, parameter :: room = 1000, half = room / 2 + 1, quick = FFTW_ESTIMATE
  integer, parameter :: n(3) = [6, 5, 4], in_embed(2) = [7, 6], out_embed(2) = [8, 5]
  integer, parameter :: is(2) = [1, 7], os(2) = [9, 1], loop_n(1) = 3, loop_is(1) = 60, loop_os(1) = 70
  integer, parameter :: kinds(3) = [FFTW_REDFT10, FFTW_RODFT01, FFTW_DHT]
  real(PRECISION) :: a(room), b(room)
  integer(8) :: p
  integer :: results, wisdom, answer
  double precision :: adds, products, fused, cost
  external :: put_character, get_character

  open (newunit=results, file='results', access='stream')
  call X(init_threads)(answer)
  if (answer == 0) error stop 'init_threads'
  call X(plan_with_nthreads)(2)
  call X(planner_nthreads)(answer)
  if (answer /= 2) error stop 'planner_nthreads'
  call X(set_timelimit)(-1d0)

#define MANY 2, n, 3, a, in_embed, 2, 90, b, out_embed, 1, 50
#define GURU 2, n, is, os, 1, loop_n, loop_is, loop_os
  call X(plan_dft)(p, 3, n, a, b, FFTW_BACKWARD, quick); call run
  call X(plan_dft_1d)(p, 6, a, b, FFTW_FORWARD, quick); call run
  call X(plan_dft_2d)(p, 6, 5, a, b, FFTW_BACKWARD, quick); call run
  call X(plan_dft_3d)(p, 6, 5, 4, a, b, FFTW_FORWARD, quick); call run
  call X(plan_many_dft)(p, MANY, FFTW_BACKWARD, quick); call run
  call X(plan_guru_dft)(p, GURU, a, b, FFTW_FORWARD, quick)
  call fill; call X(execute_dft)(p, a, b); call finish
  call X(plan_guru_split_dft)(p, GURU, a, a(half), b, b(half), quick)
  call fill; call X(execute_split_dft)(p, a, a(half), b, b(half)); call finish

  call X(plan_dft_r2c)(p, 3, n, a, b, quick); call run
  call X(plan_dft_r2c_1d)(p, 6, a, b, quick); call run
  call X(plan_dft_r2c_2d)(p, 6, 5, a, b, quick); call run
  call X(plan_dft_r2c_3d)(p, 6, 5, 4, a, b, quick); call run
  call X(plan_many_dft_r2c)(p, MANY, quick); call run
  call X(plan_guru_dft_r2c)(p, GURU, a, b, quick)
  call fill; call X(execute_dft_r2c)(p, a, b); call finish
  call X(plan_guru_split_dft_r2c)(p, GURU, a, b, b(half), quick)
  call fill; call X(execute_split_dft_r2c)(p, a, b, b(half)); call finish

  call X(plan_dft_c2r)(p, 3, n, a, b, quick); call run
  call X(plan_dft_c2r_1d)(p, 6, a, b, quick); call run
  call X(plan_dft_c2r_2d)(p, 6, 5, a, b, quick); call run
  call X(plan_dft_c2r_3d)(p, 6, 5, 4, a, b, quick); call run
  call X(plan_many_dft_c2r)(p, MANY, quick); call run
  call X(plan_guru_dft_c2r)(p, GURU, a, b, quick)
  call fill; call X(execute_dft_c2r)(p, a, b); call finish
  call X(plan_guru_split_dft_c2r)(p, GURU, a, a(half), b, quick)
  call fill; call X(execute_split_dft_c2r)(p, a, a(half), b); call finish

  call X(plan_r2r)(p, 3, n, a, b, kinds, quick); call run
  call X(plan_r2r_1d)(p, 6, a, b, kinds(1), quick); call run
  call X(plan_r2r_2d)(p, 6, 5, a, b, kinds(1), kinds(2), quick); call run
  call X(plan_r2r_3d)(p, 6, 5, 4, a, b, kinds(1), kinds(2), kinds(3), quick); call run
  call X(plan_many_r2r)(p, MANY, kinds, quick); call run
  call X(plan_guru_r2r)(p, GURU, a, b, kinds, quick)
  call fill; call X(execute_r2r)(p, a, b); call finish

  call X(plan_dft_1d)(p, 48, a, b, FFTW_FORWARD, FFTW_MEASURE)
  call X(print_plan)(p)
  call X(flops)(p, adds, products, fused)
  call X(estimate_cost)(cost, p)
  if (adds <= 0 .or. cost < adds) error stop 'flops or estimate_cost'
  cost = -1
  call X(cost)(cost, p)
  if (cost < 0) error stop 'cost'
  call run

  open (newunit=wisdom, status='scratch', access='stream')
  call X(export_wisdom)(put_character, wisdom)
  call X(forget_wisdom)
  call X(plan_dft_1d)(p, 48, a, b, FFTW_FORWARD, FFTW_WISDOM_ONLY)
  if (p /= 0) error stop 'forget_wisdom'
  rewind (wisdom)
  call X(import_wisdom)(answer, get_character, wisdom)
  if (answer == 0) error stop 'import_wisdom'
  call X(plan_dft_1d)(p, 48, a, b, FFTW_FORWARD, FFTW_WISDOM_ONLY); call run
  call X(cleanup_threads)
  call X(cleanup)

contains

  subroutine fill
    integer :: i
    if (p == 0) error stop 'a planner gave no plan'
    a = [(real(mod(i * i * 37 + i, 101) - 50, PRECISION) / 64, i = 1, room)]
    b = 0
  end subroutine

  subroutine finish
    write (results) int(room, 8), dble(b)
    call X(destroy_plan)(p)
  end subroutine

  subroutine run
    call fill
    call X(execute)(p)
    call finish
  end subroutine
end program

subroutine put_character(letter, unit)
  character :: letter
  integer :: unit
  write (unit) letter
end subroutine

subroutine get_character(code, unit)
  integer :: code, unit, status
  character :: letter
  read (unit, iostat=status) letter
  code = merge(ichar(letter), -1, status == 0)
end subroutine
