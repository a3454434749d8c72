# The portable subset. Each test runs on every device, and NVRTC compiles it if there is no card.

# One kernel computes all the `cases`, which are OpenCL C expressions named after R's answers.
evaluate_cases <- function(cases, declarations = "", before = "", inputs = c(0.3, 1.7, -2.5)) {
  kernel <- portable_kernel(c(
    before, "kernel void cases(global const double* inputs, global double* results) {",
    declarations, sprintf("results[%d] = %s;", seq_along(cases) - 1, cases), "}"
  ))
  setNames(kernel(inputs, numeric(length(cases)), .global = 1), cases)
}

expect_cases <- function(expected, ..., tolerance = 0) {
  actual <- evaluate_cases(names(expected), ...)
  is_close <- (abs(actual - expected) <= tolerance * abs(expected)) %in% TRUE
  is_wrong <- !is_close & !(is.na(actual) & is.na(expected))
  testthat::expect_identical(paste(names(actual), "gave", actual)[is_wrong], character())
}

test_kernels("OpenCL's maths gives R's answers", {
  a <- 0.3
  b <- 1.7
  c <- -2.5
  shared <- c(
    "acos", "asin", "asinh", "atan", "atanh", "cos", "cosh", "cospi", "exp", "expm1", "floor",
    "log", "log2", "log10", "log1p", "lgamma", "sign", "sin", "sinh", "sinpi", "sqrt", "tan",
    "tanh", "tanpi"
  )
  expected <- c(
    setNames(vapply(shared, do.call, 0, list(a)), paste0(shared, "(a)")),
    "acosh(b)" = acosh(b), "acospi(a)" = acos(a) / pi, "asinpi(a)" = asin(a) / pi,
    "atanpi(a)" = atan(a) / pi, "atan2(a, c)" = atan2(a, c), "atan2pi(a, c)" = atan2(a, c) / pi,
    "cbrt(c)" = -2.5^(1 / 3), "ceil(c)" = -2, "trunc(c)" = -2, "round(c)" = -3, "rint(c)" = -2,
    "copysign(a, c)" = -a, "erf(a)" = 2 * pnorm(a * sqrt(2)) - 1,
    "erfc(a)" = 2 * pnorm(-a * sqrt(2)), "exp2(a)" = 2^a, "exp10(a)" = 10^a, "fabs(c)" = -c,
    "fdim(b, a)" = b - a, "fmod(c, b)" = c + b, "fma(a, b, c)" = a * b + c,
    "mad(a, b, c)" = a * b + c, "fmax(a, c)" = a, "fmin(a, c)" = c,
    "hypot(a, b)" = sqrt(a^2 + b^2), "ilogb(c)" = 1, "logb(a)" = -2, "ldexp(a, 3)" = 8 * a,
    "maxmag(a, c)" = c, "minmag(a, c)" = a, "pow(b, a)" = b^a, "pow(c, 2)" = c^2,
    "pown(c, 3)" = c^3, "powr(b, a)" = b^a, "powr(c, b)" = NaN, "remainder(c, b)" = c + b,
    "rsqrt(b)" = 1 / sqrt(b), "rootn(c, 3)" = -2.5^(1 / 3), "rootn(b, -4)" = b^-0.25,
    "rootn(c, 2)" = NaN, "tgamma(b)" = gamma(b), "degrees(a)" = a * 180 / pi,
    "radians(a)" = a * pi / 180, "mix(b, c, a)" = b + (c - b) * a, "step(a, b)" = 1,
    "smoothstep(c, -c, c / -2)" = 27 / 32, "clamp(c, a, b)" = a, "max(a, b)" = b,
    "min(a, b)" = a, "sincos(a, &other)" = sin(a), "other" = cos(a), "fract(c, &other)" = 0.5,
    "+other" = -3, "modf(c, &other)" = -0.5, "frexp(c, &whole)" = -0.625, "whole" = 2,
    "remquo(c, b, &whole)" = c + b, "+whole" = -1, "lgamma_r(c, &whole)" = lgamma(c),
    "isless(a, b)" = 1, "isgreater(a, b)" = 0, "islessequal(a, a)" = 1,
    "isgreaterequal(a, b)" = 0, "isequal(a, a)" = 1, "isnotequal(a, a)" = 0,
    "islessgreater(a, b)" = 1, "isnan(sqrt(c))" = 1, "isinf(a / 0)" = 1, "isfinite(a)" = 1,
    "isnormal(a - a)" = 0, "isordered(a, sqrt(c))" = 0, "isunordered(a, b)" = 0,
    "signbit(c)" = 1, "M_PI" = pi, "M_E_F" = exp(1), "M_2_SQRTPI" = 2 / sqrt(pi), "NAN" = NaN,
    "1 / INFINITY" = 0
  )
  declare <- function(type) {
    paste(type, "a = inputs[0], b = inputs[1], c = inputs[2], other; int whole;")
  }
  expect_cases(expected[names(expected) != "M_E_F"], declare("double"), tolerance = 1e-14)
  rough <- c("native_exp(a)" = exp(a), "half_log(b)" = log(b), "native_divide(a, b)" = a / b)
  expect_cases(expected, declare("float"), tolerance = 3e-6)
  # The standard leaves their accuracy to the driver.
  expect_cases(rough, declare("float"), tolerance = 1e-3)
})

test_kernels("whole numbers have OpenCL's sizes and functions", {
  expect_cases(declarations = "int k = inputs[1]; unsigned long int big = (ulong)k << 40;", c(
    "sizeof(long)" = 8, "sizeof(1L)" = 8, "sizeof(0x1ul)" = 8, "1L << 40" = 2^40, "big" = 2^40,
    "LONG_MAX" = 2^63, "INT_MIN" = -2^31, "ULONG_MAX" = 2^64, "DBL_EPSILON" = 2^-52,
    "abs(INT_MIN * k)" = 2^31, "abs_diff(-3, k)" = 4, "hadd(INT_MAX, k)" = 2^30, "rhadd(k, 2)" = 2,
    "clz(k)" = 31, "clz(big)" = 23, "popcount(-k)" = 32, "mul_hi(big, big)" = 2^16,
    "mul_hi(-k, 5)" = -1, "mad_hi(1 << 30, 8 * k, 3)" = 5, "mad24(k, 3, 4)" = 7, "mul24(k, 3)" = 3,
    "rotate(0x80000001U, (uint)k)" = 3, "clamp(k, 3, 5)" = 3, "min(big, 7UL)" = 7, "max(-k, 0)" = 0,
    "select(3, 4, k)" = 4, "bitselect(12, 3, k)" = 13, "as_uint(1.0F * k)" = 0x3F800000,
    "as_double(0x4000000000000000L * k)" = 2, "convert_int(inputs[2])" = -2, "sizeof(double3)" = 32
  ))
})

test_kernels("small vectors behave as in OpenCL", {
  before <- c(
    "typedef double2 point;", "#define MAKE_INT2 (int2)",
    "typedef struct __attribute__((aligned(16))) { int xy; point lo; } Record;",
    "#define POINT(...) (point)(__VA_ARGS__)",
    "#define ONES (int2)(1, 1)", "#define MAKE(type, a, b) (type)(a, b)", "#define PAIR 5, 6",
    "__constant int2 corners[2] = {(int2)(1, 2), (int2)(3, 4)};",
    "point swapped(point p) { return (point)(p.y, p.x); }"
  )
  declarations <- "
    int2 p = (int2)(inputs[1], 7), q = ONES; float4 v = (float4)((float2)(1, 2), 3, 4), all_two = 2;
    double3 u = (double3)(3, 4, 12); Record record = {8, (point)(9, 10)}; double stored[4];
    q += p; q.s1 *= 2; ++q; vstore2((point)(inputs[0], 11), 1, stored);"
  expect_cases(before = before, declarations, expected = c(
    "MAKE_INT2(4, 5).x" = 4, "(POINT(6, 7)).x" = 6, "((Record){3, all_two.x}).xy" = 3,
    "(double)(p.x, p.y)" = 7, "p.x" = 1, "p.s1" = 7, "q.x" = 3, "q.y" = 17, "(p * 2 - q).y" = -3,
    "(-p % 4).y" = -3, "(p << 2).y" = 28, "(v / all_two).z" = 1.5, "(p < q).x" = -1,
    "(p == 7).x" = 0, "(!p).x" = 0, "v.wzyx.y" = 3, "v.s31.x" = 4, "v.hi.x" = 3, "v.odd.y" = 4,
    "p.even" = 1, "record.xy" = 8, "record.lo.y" = 10, "swapped((point)(1, 2)).x" = 2,
    "(MAKE(long2, 1, 1L << 40)).y" = 2^40, "((int2)(PAIR)).x" = 5, "((int2)(3)).y" = 3,
    "corners[p.x].x" = 3, "dot(v, v)" = 30, "length(u)" = 13,
    "distance(u.yz, (point)(1, 8))" = 5, "normalize((point)(0, 2)).y" = 1,
    "cross(u, (double3)(1, 0, 0)).y" = 12, "sqrt(v).w" = 2, "fmax(v, 2.5F).x" = 2.5,
    "clamp(p, 2, 5).y" = 5, "isless(v, all_two).x" = -1, "any(p > 6)" = 1, "all(p > 6)" = 0,
    "select(p, q, p > 6).y" = 17, "convert_double2(p).y / 2" = 3.5, "as_int2(1L << 32).y" = 1,
    "vload2(0, inputs + 1).y" = -2.5, "stored[3]" = 11, "pown(u, (int3)(2)).y" = 16
  ), tolerance = 1e-15)

  scale <- portable_kernel("
    kernel void scale(global float3* points, int2 by) { points[get_global_id(0)].y *= by.y; }")
  expect_identical(scale(matrix(1, 4, 2), c(5, 7))[1:3, ], matrix(c(1, 7, 1), 3, 2))
  expect_input_error(scale(1:6, 1:2), "a multiple of 4")
  expect_input_error(scale(1:4, 1), "2 R numbers")
})

test_kernels("atomics count every work-item", {
  tally <- portable_kernel("
    kernel void tally(global const int* x, volatile global int* small, global long* large) {
      local int in_group;
      if (get_local_id(0) == 0) in_group = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      const int mine = x[get_global_id(0)];
      atomic_inc(&in_group);
      atomic_add(small, mine), atomic_sub(small + 1, mine), atomic_dec(small + 2);
      atomic_min(small + 3, mine), atomic_max(small + 4, mine), atomic_or(small + 5, mine & 255);
      atomic_xor(small + 6, mine), atomic_and(small + 7, 6), atomic_xchg(small + 8, 9);
      if (atomic_cmpxchg(small + 9, 15, 0) == 15) atomic_inc(small + 10);
      atom_add(large, (long)mine << 32), atom_min(large + 1, (long)mine);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(0) == 0) atomic_add(small + 11, in_group);
    }")
  x <- sample(-500:500, 640, TRUE)
  result <- tally(x, rep(15L, 12), c(0, 0), .global = 640, .local = 16)
  expect_equal(result$small, c(
    15 + sum(x), 15 - sum(x), 15 - 640, min(x), max(x), 255, Reduce(bitwXor, x, 15L),
    6, 9, 0, 16, 655
  ))
  expect_identical(result$large, c(sum(x) * 2^32, min(x)))
})

test_kernels("names, strings and comments that mean something to CUDA stay the user's", {
  before <- c(
    "#define PI 3", "typedef int u64;", "// __local long \u00e9",
    "constant char text[] = \"long /*\";", "constant const int table[] = {4, 5};",
    "double norm(double this) { return this + 1; }",
    "int first(__constant int* restrict values) { return values[0]; }",
    "void set(__private int* class) { *class = 6; }"
  )
  expect_cases(before = before, "u64 new, HELPER = 2, y0 = 1, Vector = 7; set(&new);", expected = c(
    "PI" = 3, "sizeof(u64)" = 4, "sizeof(text)" = 8, "text[5]" = 47, "norm(1)" = 2, "new" = 6,
    "first(table + y0)" = 5, "HELPER" = 2, "Vector" = 7, "'\"'" = 34
  ))
  dot <- "kernel void dot(global int*); kernel void dot(global int* x) { int dot = 1; *x = dot; }"
  expect_identical(portable_kernel(dot)(0L), 1L)
  expect_identical(portable_kernel("kernel void new(global int* x) { *x = 2; }")(0L), 2L)
})

test_that("CUDA refuses the rest by name", {
  refused <- c(
    "`float8`" = "float8 x;", "`half`" = "half x;", "`image2d_t`" = "void f(image2d_t x);",
    "`async_work_group_copy`" = "async_work_group_copy(a, b, 1, 0);",
    "`convert_int_sat`" = "convert_int_sat(x);", "`xy` on the left" = "v.xy += 1;",
    "`__local` apart" = "#define SHARED __local\nSHARED int x;", "`long` before" = "long double x;",
    "`local` apart" = "typedef local int Shared;", "`local` for both" = "local int *p, t[4];"
  )
  for (name in names(refused)) {
    expect_error(
      rewrite_for_cuda(tokenise(paste0("// float16\n", refused[[name]]))),
      paste("Line 2 has", name), fixed = TRUE, class = "gpubase_compile_error"
    )
  }
  skip_if_not(has_nvrtc(), "no CUDA Toolkit")
  expect_error(
    compile_for_cuda("kernel void f(global int* x) {\n *x = upsample(1, 2); }"),
    "source\\(2\\).*upsample", class = "gpubase_compile_error"
  )
})

test_that("only variables in local memory become shared", {
  is_shared <- c(
    "local int t[2 * N], n;" = TRUE, "local TYPE(int) t[4];" = TRUE, "local int (*p)[4];" = FALSE,
    "local int *p = t + 2 * n, *q;" = FALSE, "void f(local int t[4]);" = FALSE,
    "#define TO(type) type*\nlocal TO(int) p;" = FALSE, "typedef local int* Pointer;" = FALSE
  )
  shares <- function(source) "__shared__" %in% rewrite_for_cuda(tokenise(source))$text
  expect_identical(vapply(names(is_shared), shares, NA), is_shared)
})

test_that("no `long` is left for a 32-bit reading", {
  rewritten <- rewrite_for_cuda(tokenise("unsigned long x = 1L + 0xFul + 2LU + 1.0F; // long"))
  expect_identical(
    untokenise(rewritten), "unsigned long long x = 1LL + 0xFuLL + 2LLU + 1.0F; // long"
  )
})

test_that("tokens give back any text", {
  set.seed(1)
  pieces <- c("/*", "*/", "//", "\n", "\r\n", "\\", "\"", "'", "#", " ", "a1", "1e-3", "\u00e9")
  for (turn in 1:200) {
    text <- paste(sample(pieces, sample(0:12, 1), TRUE), collapse = "")
    expect_identical(untokenise(tokenise(text)), text)
  }
})
