# Mathematical functions on one core of the CPU, beside base R. Each time is the mean of a loop, in
# nanoseconds for an element. GPUBASE_SIMD chooses a narrower instruction set.
library(gpubase)
options(gpubase.threads = 1)
gpu_device("cpu")
set.seed(1)
count <- 1e6
inputs <- list(x = rnorm(count), p = runif(count), s = 5 * rexp(count))
arrays <- lapply(inputs, gpu_array)

calls <- alist(
  exp(x), expm1(x), log(s), log1p(s), log2(s), log10(s), s^1.7, x^3, sqrt(s), sin(x), cos(x),
  tan(x), asin(p), acos(p), atan(x), atan2(x, s), sinh(x), cosh(x), tanh(x), asinh(x), atanh(p),
  floor(x), round(x), round(x, 2), pnorm(x), pnorm(x, log.p = TRUE), dnorm(x), dnorm(x, log = TRUE),
  qnorm(p), plogis(x), plogis(x, log.p = TRUE), dlogis(x), qlogis(p), lgamma(s), digamma(s)
)

# The pool of memory first grows to its size, which the first function would otherwise pay for.
for (turn in 1:200) gpu_eval(arrays$x + 1)

# It counts this process's own time, with the system's share for fresh memory.
time_loop <- function(run) {
  result <- as.vector(run())
  turns <- 0
  start <- proc.time()
  while ((seconds <- sum((proc.time() - start)[1:2])) < 0.4) {
    run()
    turns <- turns + 1
  }
  list(ns = 1e9 * seconds / turns / count, result = result)
}

table <- do.call(rbind, lapply(calls, function(call) {
  base <- time_loop(as.function(list(call), list2env(inputs, parent = asNamespace("stats"))))
  accelerated <- gpu_accelerate(as.function(list(call), list2env(arrays)))
  ours <- time_loop(function() gpu_eval(accelerated()))
  stopifnot(abs(ours$result - base$result) <= 1e-14 * pmax(abs(base$result), 1))
  data.frame(
    work = deparse1(call), base_ns = signif(base$ns, 3), cpu_ns = signif(ours$ns, 3),
    speedup = signif(base$ns / ours$ns, 2)
  )
}))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "maths.csv"), row.names = FALSE)
print(table, row.names = FALSE)
