test_kernels("the help page's kernels work", {
  example <- run_example("kernel")
  expect_identical(rawToChar(example$hello(raw(13))), "Hello, World!")
  x <- rnorm(1001)
  expect_identical(example$add(x, rev(x), x), x + rev(x))
  expect_match(example$output, "sum  double*  output", fixed = TRUE, all = FALSE)
})

test_kernels("arguments go by name or position, and the caller's arrays never change", {
  add <- portable_kernel(add_source)
  expect_named(formals(add), c("x", "y", "sum", "...", ".global", ".local"))
  host <- matrix(c(1, 2, 3, 4), 2, dimnames = list(c("a", "b"), NULL))
  resident <- gpu_array(host)
  expect_identical(add(sum = host, 1:4, y = TRUE), host + 1:4 + 1)
  expect_identical(as.matrix(add(resident, 1, resident)), 2 * host + 1)
  expect_identical(as.matrix(add(resident * 2, 1, resident + 1)), 3 * host + 2)
  expect_identical(add(gpu_array(1:4, "float"), 0, 4:1), rep(5, 4))
  expect_identical(as.vector(host), c(1, 2, 3, 4))
  expect_identical(as.matrix(resident), host)
  expect_identical(add(numeric(), 1, numeric()), numeric())
})

test_kernels("outputs are a named list, or nothing", {
  source <- "
    kernel void split(const global int* list, global int* const missing, int c, global float in[]) {
      missing[get_global_id(0)] = list[get_global_id(0)] / c;
      in[get_global_id(0)] = list[get_global_id(0)] % c;
    }
    kernel void idle(void) {}"
  outputs <- portable_kernel(source, "split")(c(7, 9), integer(2), 4, gpu_array(c(a = 0, b = 0)))
  expect_named(outputs, c("missing", "in"))
  expect_identical(outputs$missing, 1:2)
  expect_identical(element_type(outputs$`in`), "float")
  expect_equal(as.array(outputs$`in`), as.array(c(a = 3, b = 1)))
  idle <- portable_kernel(source, "idle")
  expect_null(expect_invisible(idle(.global = 3)))
  expect_input_error(idle(), "`.global` must be given")
})

test_kernels("numbers are converted to the declared types", {
  cases <- list(
    double = c(pi, NA, NaN, -Inf), float = as_float(c(pi, 1e-30, Inf, -1)),
    int = c(NA, .Machine$integer.max, -.Machine$integer.max, NA),
    "unsigned int" = c(2^32 - 1, 0, 2^31, 7), long = c(-2^53, 2^53, -1, 2^32),
    "unsigned long" = c(2^53, 0, 2^40 + 1, 3), char = as.raw(c(255, 0, 127, 128)),
    uchar = as.raw(c(200, 1, 0, 255))
  )
  for (type in names(cases)) {
    values <- cases[[type]]
    copy <- copy_kernel(type)
    blank <- vector(typeof(values), 4)
    expect_identical(copy(values, values[[1]], blank), values)
    expect_identical(as.vector(copy(gpu_array(values), values[[1]], gpu_array(blank))), values)
  }
  expect_warning(
    expect_identical(copy_kernel("ulong")(0, 2^63 + 2^11, 0), 2^63 + 2^11), "beyond 2^53",
    fixed = TRUE, class = "gpubase_input_warning"
  )
})

test_kernels("wrong arguments are refused before any launch", {
  add <- gpu_kernel(add_source)
  int <- copy_kernel("int")
  uint <- copy_kernel("uint")
  char <- copy_kernel("char")
  profile <- gpu_profile({
    expect_input_error(add(1, 2), "`sum` is missing. Kernel `add` takes `x`, `y`, `sum`.")
    expect_input_error(add(1, 2, 3, 4), "too many arguments")
    expect_input_error(add(1, 2, 3, global = 1), "no argument `global`")
    expect_input_error(add(1, 1:2, 3), "`y` is declared as `double`, so it takes one R number")
    expect_input_error(add(1, gpu_array(1), 3), "one R number")
    for (bad in list("1", NULL, list(1), factor(1), 1i, sum, raw(1), Sys.Date())) {
      expect_input_error(add(bad, 1, 1), "`x` is declared as `double*`")
      expect_input_error(add(1, bad, 1), "`y` is declared as `double`")
    }
    for (bad in c(0.5, 2^31, Inf)) {
      expect_input_error(int(bad, 1, 1), "`from` is declared as `int*`, so it takes whole numbers")
      expect_input_error(int(1, bad, 1), "whole numbers")
      expect_input_error(int(1, 1, gpu_array(bad)), "whole numbers")
    }
    for (bad in list(-1, NA, 2^32, -1L)) expect_input_error(uint(bad, 1, 1), "from 0 to below 2^32")
    expect_input_error(char(1, 1, raw(1)), "a raw vector")
    for (bad in list(-1, 1.5, NA, "1", rep(1, 4), numeric(), 2^31)) {
      expect_input_error(add(1, 1, 1, .global = bad), "`.global` must be")
      expect_input_error(add(1, 1, 1, .local = bad), "`.local` must be")
    }
    expect_input_error(add(1:6, 1, 1:6, .local = 4), "must be a multiple of the group size (4)")
    expect_input_error(add(1, 1, 1, .global = 2^20, .local = 2^20), "at most")
  })
  expect_false(any(c("add", "copy") %in% profile$name))
})

test_kernels("exactly the work-items of `.global` run", {
  visit <- portable_kernel("
    size_t position() {
      return get_global_id(0) +
             get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
    }
    __kernel void visit(__global int* visits) { atomic_add(visits + position(), get_work_dim()); }")
  for (sides in list(0, 1, 257, 10007, c(3, 5), c(300, 7), c(17, 1, 33), c(4, 0), c(2, 3, 70001))) {
    expected <- rep(c(length(sides), 0L), c(prod(sides), 5000))
    expect_identical(visit(expected * 0L, .global = sides), expected)
  }
  # CUDA needs two launches for so many groups along a later dimension.
  expect_identical(visit(integer(7e4), .global = c(1, 7e4), .local = c(1, 1)), rep(2L, 7e4))

  describe <- portable_kernel("
    __kernel void describe(__global int* facts) {
      if (get_global_id(0) != 5 || get_global_id(1) != 8) return;
      for (uint side = 0; side < 3; ++side, facts += 6) {
        facts[0] = get_global_size(side), facts[1] = get_local_size(side);
        facts[2] = get_num_groups(side), facts[3] = get_group_id(side);
        facts[4] = get_local_id(side), facts[5] = get_global_offset(side);
      }
    }")
  expect_equal(
    describe(matrix(-1L, 6, 3), .global = c(8, 9), .local = c(4, 3)),
    cbind(c(8, 4, 2, 1, 1, 0), c(9, 3, 3, 2, 2, 0), c(1, 1, 1, 0, 0, 0))
  )
})

test_kernels("local memory and barriers work, also in helpers", {
  source <- "
    #define WAIT() barrier(CLK_LOCAL_MEM_FENCE)
    double group_sum(__local double* shared, double mine) {
      shared[get_local_id(0)] = mine;
      for (size_t apart = get_local_size(0) / 2; apart > 0; apart /= 2) {
        WAIT();
        if (get_local_id(0) < apart) shared[get_local_id(0)] += shared[get_local_id(0) + apart];
      }
      WAIT();
      return shared[0];
    }
    __kernel void sums(__global double* x, __local char* marks, __local double* shared) {
      marks[get_local_id(0)] = 1;
      double sum = group_sum(shared, x[get_global_id(0)]);
      x[get_global_id(0)] = sum * marks[0];
    }
    __kernel __attribute__((reqd_work_group_size(8, 1, 1))) void fixed(__global double* x) {
      __local double shared[8];
      __local double* start = shared;
      x[get_global_id(0)] = group_sum(start, x[get_global_id(0)]);
    }
    __kernel void plain(__global double* x) { x[get_global_id(0)] = 1; }"
  x <- as.double(1:48)
  sums <- portable_kernel(source, "sums")
  expect_identical(sums(x, 17, 16, .local = 16), ave(x, gl(3, 16), FUN = sum))
  expect_identical(sums(x[1:16], 16, 16), rep(sum(x[1:16]), 16))
  expect_input_error(sums(numeric(1001), 256, 256), "since the kernel has barriers")
  expect_input_error(sums(x, 16, 1e9, .local = 16), "bytes of local memory")
  expect_input_error(sums(x, 16, x, .local = 16), "the number of elements")
  fixed <- portable_kernel(source, "fixed")
  expect_identical(fixed(x), ave(x, gl(6, 8), FUN = sum))
  expect_input_error(fixed(x, .local = 4), "requires a `.local` of 8 x 1 x 1")
  expect_identical(portable_kernel(source, "plain")(numeric(1001)), rep(1, 1001))
})

test_kernels("a compile error has the user's line number", {
  error <- expect_error(class = "gpubase_compile_error", gpu_kernel(c(
    "/* a comment", "of two lines */ #define ONE \\", "  1L", "__kernel void f(__global long* x) {",
    "  x[0] = ONE + undeclared_name;", "}"
  )))
  expect_match(conditionMessage(error), "source[:(]5[:)].*undeclared_name")
  for (source in c("nonsense", "kernel void f(global int* x) {", "kernel void f(int x {}", "{}")) {
    expect_error(gpu_kernel(source), "source[:(]1|end of", class = "gpubase_compile_error")
  }
})

test_that("line numbers are corrected for a driver that ignores #line", {
  log <- "failed:\n<kernel>:12:3: error: a\n<kernel>:1:9: note: b\nopencl-c.h:20:1: note: c"
  expect_error(
    with_users_line_numbers(c("a", "b", line_reset), stop_gpubase("compile", log)),
    sub("<kernel>:12", "source:9", log), fixed = TRUE, class = "gpubase_compile_error"
  )
})

test_kernels("a source that R cannot call is an input error", {
  two <- "kernel void a(global int* x) {} kernel void b(global int* x) {}"
  expect_input_error(gpu_kernel(two), "the kernels `a`, `b`. Choose one with `name`")
  expect_input_error(gpu_kernel(two, "a(); }"), "the kernels in `source` are `a`, `b`")
  expect_input_error(gpu_kernel("int helper() { return 1; } // kernel void f() {}"), "no function")
  expect_input_error(gpu_kernel("kernel void f(short x) {}"), "the parameter `short x`")
  expect_input_error(pattern = "must not depend on an `#if`", gpu_kernel(c(
    "#if 2 > 1", "kernel void f(double x)", "#else", "kernel void f(float x)", "#endif", "{}"
  )))
  expect_input_error(gpu_kernel("#include <math.h>"), "`#include`")
  expect_input_error(pattern = "one definition", gpu_kernel(c(
    "#if 1 + 1 == 2", "typedef float real;", "#else", "typedef double real;", "#endif",
    "kernel void f(real x) {}"
  )))
})

test_kernels("a plain `#if` can choose the types", {
  source <- c(
    "#define WIDE", "#if 0", "kernel void f(short old) {", "#elif defined(WIDE)",
    "#ifndef cl_khr_fp64", "typedef float real;", "#else", "typedef double real;", "#endif",
    "#else", "typedef int real;", "#endif", "kernel void f(global real* x) { *x = __LINE__ + 0.1; }"
  )
  expect_identical(portable_kernel(source)(0), 13.1)
})

test_that("gpu_kernel() checks its arguments, and says how to run kernels on a CPU", {
  expect_input_error(gpu_kernel(), "`source` is missing")
  for (bad in list(1, NA_character_, character())) expect_input_error(gpu_kernel(bad), "`source`")
  expect_input_error(gpu_kernel(add_source, 1), "`name`")
  expect_input_error(gpu_kernel(add_source, device = 1), "`device`")
  for (source in c(add_source, "")) {
    expect_error(gpu_kernel(source, device = "cpu"), "OpenCL CPU", class = "gpubase_device_error")
  }
})

test_kernels("a kernel follows its arrays, and survives saving", {
  add <- gpu_kernel(add_source)
  for (other in driver_devices()) {
    expect_identical(cpp_array_device(add(1, 2, gpu_array(3, device = other))), other)
  }
  on_cpu <- gpu_array(1, device = "cpu")
  expect_error(add(on_cpu, 2, 3), "OpenCL CPU", class = "gpubase_device_error")
  expect_error(gpu_kernel(add_source, device = device)(on_cpu, 2, 3), "`device` is")
  expect_identical(unserialize(serialize(add, NULL))(1, 2, 3), 6)
  expect_identical(in_new_r(function(add) add(1, 2, 3), add), 6)
})

test_kernels("R survives a fault on a GPU", {
  skip_if(with(gpu_devices(), kind[id == device]) == "cpu", "the kernel would run inside R")
  outcome <- in_new_r(env = c(GPUBASE_DEVICE = device), function() {
    kept <- gpu_array(1:3)
    wild <- gpu_kernel("kernel void wild(global int* x) { x[(long)*x << 45] = 1; }")
    attempt <- function(code) tryCatch(code, gpubase_device_error = conditionMessage)
    messages <- c(attempt(wild(1L)), attempt(sum(kept)), attempt(gpu_profile(wild(1L))))
    rm(kept, wild)
    gc()
    list(messages = messages, on_cpu = gpu_sum(1:3, device = "cpu"))
  })
  expect_match(outcome$messages, "restart R")
  expect_length(outcome$messages, 3)
  expect_equal(outcome$on_cpu, 6)
})

test_kernels("a name that C does not allow is the user's mistake, not the device's", {
  expect_input_error(gpu_kernel("__kernel void a$b(__global int* x) {}"), "a$b")
})
