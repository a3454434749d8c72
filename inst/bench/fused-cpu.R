# A fused expression of 1e8 elements on the CPU, by the number of threads, beside base R.
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
set.seed(1)
formula <- function(x, y) sum(exp(-(x - y)^2 / 2) * y + 1)
x <- runif(1e8)
y <- runif(1e8)
base <- gpubase:::time_calls(function() formula(x, y))
x <- gpu_array(x, device = "cpu")
y <- gpu_array(y, device = "cpu")

table <- do.call(rbind, lapply(2^(0:log2(parallel::detectCores())), function(threads) {
  options(gpubase.threads = threads)
  timed <- gpubase:::time_calls(function() formula(x, y))
  stopifnot(all.equal(timed$result, base$result, tolerance = 1e-13))
  data.frame(
    threads = threads, ms = signif(1000 * timed$seconds, 4),
    base_ms = signif(1000 * base$seconds, 4),
    speedup = signif(base$seconds / timed$seconds, 3)
  )
}))
write.csv(table, file.path(folder, "fused-cpu.csv"), row.names = FALSE)
print(table, row.names = FALSE)
