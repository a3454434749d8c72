# The small steps that whole programs are full of, beside base R, in microseconds.
# usage: Rscript small.R FOLDER [DEVICE ...]    where the default is cpu
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- "cpu"
set.seed(1)

# Each does its step `count` times, with the collections that it causes.
steps <- function(count, input, run) list(count = count, input = input, run = run)
set_corner <- function(h, count) {
  for (turn in seq_len(count)) h[1, 1] <- 0
  h
}
column <- runif(1e4)
# `code` reads 200 numbers as the vector `x` and as the matrix `m`, whose first row is `b`.
on_200 <- function(code) {
  steps(1e4, matrix(runif(200), 20), eval(bquote(function(m, count) {
    x <- c(m)
    b <- m[1, ]
    for (turn in seq_len(count)) result <- .(substitute(code))
    result
  })))
}
work <- list(
  "sum(x + x)" = on_200(sum(x + x)),
  "sum(x[x > 0.5])" = on_200(sum(x[x > 0.5])),
  "sum(m %*% b)" = on_200(sum(m %*% b)),
  "sum(cbind(x, x))" = on_200(sum(cbind(x, x))),
  "g[, 1] of 10 x 10" = steps(1e4, matrix(runif(100), 10), function(g, count) {
    for (turn in seq_len(count)) first <- g[, 1]
    first
  }),
  "h[1, 1] <- 0 in 10 x 10" = steps(1e4, matrix(1, 10, 10), set_corner),
  "h[1, 1] <- 0 in 5,000 x 5,000" = steps(1e5, matrix(1, 5000, 5000), set_corner),
  "filling 10,000 x 500 by columns" = steps(1, matrix(0, 1e4, 500), function(b, count) {
    for (j in seq_len(ncol(b))) b[, j] <- column * j
    b
  }),
  "dist() of 1,500 x 500" = steps(1, matrix(runif(75e4), 1500), function(x, count) dist(x))
)

measure <- function(step, input) {
  timed <- gpubase:::time_calls(function() {
    result <- step$run(input, step$count)
    if (isS4(result)) gpu_eval(result) else result
  })
  list(us = signif(1e6 * timed$seconds / step$count, 3), values = as.vector(timed$result))
}

table <- do.call(rbind, Map(names(work), work, f = function(name, step) {
  plain <- measure(step, step$input)
  times <- vapply(devices, function(device) {
    ours <- measure(step, gpu_array(step$input, device = device))
    stopifnot(all.equal(ours$values, plain$values))
    ours$us
  }, 0)
  data.frame(work = name, device = devices, us = times, base_us = plain$us)
}))
write.csv(table, file.path(folder, "small.csv"), row.names = FALSE)
print(table, row.names = FALSE)
