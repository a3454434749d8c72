# Each of these would take hours. `n` is small in the first run, which compiles the kernels.
endless_work <- alist(
  mean = mean(gpu_runif(c(n, n))),
  sum = sum(gpu_runif(3 * n^2)),
  row_sums = gpu_eval(rowSums(gpu_runif(c(n, n)))),
  column_sums = gpu_eval(colSums(gpu_runif(c(100 * n, n / 100)))),
  greatest = which.max(gpu_runif(n^2)),
  distances = sum(dist(gpu_runif(c(n / 250, n / 40)))),
  gather = sum(outer(gpu_runif(n), gpu_runif(n), "-")),
  search = any(gpu_runif(n^2) > 2)
)

interrupt_each <- function(calls) {
  lapply(calls, function(call) {
    eval(call, list(n = 1e4))
    system(paste("(sleep 1; kill -INT", Sys.getpid(), ")"), wait = FALSE)
    outcome <- tryCatch(eval(call, list(n = 4e6)), interrupt = function(condition) "stopped")
    list(outcome, gpu_sum(1:4))
  })
}

test_on_devices("every kind of long work stops on an interrupt, and the device goes on", {
  skip_if_brief(device)
  skip_on_cran()
  skip_on_os("windows")
  seen <- in_new_r(interrupt_each, endless_work, env = c(GPUBASE_DEVICE = device))
  for (name in names(seen)) expect_identical(seen[[name]], list("stopped", 10), label = name)
})

test_kernels("a user's kernel that is cut into pieces still sees its whole grid", {
  places <- portable_kernel("
    __kernel void places(__global int* x) {
      int total = 0;
      for (int axis = 0; axis < 2; ++axis)
        total += get_group_id(axis) * (axis + 1) + get_num_groups(axis) + get_global_size(axis);
      x[get_global_id(0) + get_global_size(0) * get_global_id(1)] = total;
    }")
  for (grid in list(c(2^21, 2), c(8, 2^19))) {
    profile <- gpu_profile(x <- places(integer(prod(grid)), .global = grid, .local = c(4, 1)))
    expect_gt(sum(profile$kind == "kernel" & profile$name == "places"), 1)
    groups <- outer((seq_len(grid[[1]]) - 1) %/% 4, 2 * (seq_len(grid[[2]]) - 1), "+")
    expect_true(all(x == groups + sum(grid) + grid[[1]] / 4 + grid[[2]]))
  }
})

test_that("a long sum keeps few partial sums", {
  skip_on_cran()
  skip_on_os("windows")
  skip_if_not(file.exists("/proc/self/status"), "the process's peak memory is not known")
  growth <- in_new_r(function() {
    peak <- function() {
      as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
    }
    before <- peak()
    system(paste("(sleep 2; kill -INT", Sys.getpid(), ")"), wait = FALSE)
    tryCatch(sum(gpu_runif(3e12, device = "cpu")), interrupt = identity)
    1024 * (peak() - before)
  })
  expect_lt(growth, 100e6)
})
