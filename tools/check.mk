# The compiler's settings during tools/check. Other packages' headers are not ours to warn about.
CXX17 = ccache g++ -Wall -Wextra -Werror $(subst -I,-isystem ,$(CLINK_CPPFLAGS))
CXX17FLAGS = -O2

# R's table of routines casts them all to one type.
units/RcppExports.o: CXX17 += -Wno-cast-function-type
