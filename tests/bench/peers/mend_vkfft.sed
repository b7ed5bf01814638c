# Makes a copy of Debian's vkFFT.h that compiles as C, and whose warnings are not ours.
1i #pragma GCC system_header
s/ = {};/ = {0};/
# It fills glslang's limits by position, in an order that later glslangs changed.
s/&default_resource,/glslang_default_resource(),/
