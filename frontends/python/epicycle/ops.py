"""The library's signal operations on arrays: exact in integers, the same on every backend.

Each takes its formula, inputs and types from the library's table: see its `__doc__` and `types`.
Arrays are never promoted to another type. NumPy has no complex integers, so records of `re` and
`im` stand for them: `pairs.view(ops.ci16)`.
"""

from ._operation import AlongAxis, Conversion, Elementwise, Generator, LineReduction, Reduction
from ._steps import delay as delay
from ._steps import find as find
from ._steps import find_above as find_above
from ._steps import frame as frame
from ._steps import matrix as matrix
from ._steps import mix as mix
from ._steps import oscillator as oscillator
from ._steps import overlap_add as overlap_add
from ._steps import pad as pad
from ._steps import resample as resample
from ._steps import roll as roll
from ._steps import take as take
from ._steps import top as top
from ._types import pair_of

cu8 = pair_of("u1")
ci8 = pair_of("i1")
ci16 = pair_of("i2")
ci32 = pair_of("i4")
ci64 = pair_of("i8")
cf16 = pair_of("f2")

sqr = Elementwise("sqr")
add = Elementwise("add")
sub = Elementwise("sub")
mul = Elementwise("mul")
div = Elementwise("div")
add_product = Elementwise("add_product")
min = Elementwise("min")
max = Elementwise("max")
abs = Elementwise("abs")
neg = Elementwise("neg")
sqrt = Elementwise("sqrt")

flip = Elementwise("flip")
flip_conj = Elementwise("flip_conj")
conj = Elementwise("conj")
mul_i = Elementwise("mul_i")
mul_conj = Elementwise("mul_conj")
real = Elementwise("real")
imag = Elementwise("imag")
compose = Elementwise("compose")
magnitude = Elementwise("magnitude")
power = Elementwise("power")
phase = Elementwise("phase")
from_polar = Elementwise("from_polar")
expj = Elementwise("expj")

exp = Elementwise("exp")
log = Elementwise("log")
log10 = Elementwise("log10")
pow = Elementwise("pow")
cbrt = Elementwise("cbrt")
sin = Elementwise("sin")
cos = Elementwise("cos")
atan2 = Elementwise("atan2")
floor = Elementwise("floor")
ceil = Elementwise("ceil")
trunc = Elementwise("trunc")
round = Elementwise("round")
decibels = Elementwise("decibels")

abs_diff = Elementwise("abs_diff")
less = Elementwise("less")
less_equal = Elementwise("less_equal")
greater = Elementwise("greater")
greater_equal = Elementwise("greater_equal")
equal = Elementwise("equal")
not_equal = Elementwise("not_equal")
select = Elementwise("select")

and_ = Elementwise("and")
or_ = Elementwise("or")
xor = Elementwise("xor")
not_ = Elementwise("not")
shift_left = Elementwise("shift_left")
shift_right = Elementwise("shift_right")

convert = Conversion("convert")
threshold_below = Elementwise("threshold_below")
threshold_above = Elementwise("threshold_above")
clamp = Elementwise("clamp")

copy = Elementwise("copy")
fill = Generator("fill")
ramp = Generator("ramp")
reverse = AlongAxis("reverse")
rotate = AlongAxis("rotate")
upsample = AlongAxis("upsample")
downsample = AlongAxis("downsample")

sum = Reduction("sum")
mean = Reduction("mean")
stddev = Reduction("stddev")
reduce_min = Reduction("reduce_min")
reduce_max = Reduction("reduce_max")
argmin = Reduction("argmin")
argmax = Reduction("argmax")
norm_l1 = Reduction("norm_l1")
norm_l2 = Reduction("norm_l2")
norm_max = Reduction("norm_max")
norm_diff_l1 = Reduction("norm_diff_l1")
norm_diff_l2 = Reduction("norm_diff_l2")
norm_diff_max = Reduction("norm_diff_max")
dot = Reduction("dot")
dot_conj = Reduction("dot_conj")
count_in_range = Reduction("count_in_range")
zero_crossings = LineReduction("zero_crossings")
cumsum = AlongAxis("cumsum")
