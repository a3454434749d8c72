# Sorting, groups, distributions, decompositions and transforms on `cpu`, beside base R, and beside
# data.table on the same cores.
# usage: Rscript algorithms-cpu.R FOLDER [COUNT ...]
library(gpubase)
gpu_device("cpu")
data.table::setDTthreads(0)
set.seed(1)
counts <- as.double(commandArgs(TRUE)[-1])
if (length(counts) == 0) counts <- c(1e5, 4e6)

calls <- alist(
  sort(x), order(x), order(g, x), rank(x), median(x), quantile(x), mean(x, 0.1), unique(x),
  unique(g), match(x, x), findInterval(x, -3:3), cut(x, 10), rowsum(x, g), tabulate(g), table(g),
  tapply(x, g, mean), tapply(x, g, median), ave(x, g), apply(m, 1, max), apply(m, 2, cumsum),
  apply(m, 1, median), qnorm(p), pexp(p), pt(x, 10), qt(p, 10), dgamma(p, 3), pgamma(p, 3),
  qgamma(p, 3), pbeta(p, 2.5, 7), qbeta(p, 2.5, 7), dbinom(g, 100, p), ppois(g, 50), qpois(p, 50),
  qr(m)$qr, lm.fit(m, m[, 1]^2)$residuals, abs(svd(m)$u), prcomp(m)$sdev, fft(x)
)
with_data_table <- list(
  `sort(x)` = quote(data.table::setorder(data.table::data.table(x), x)),
  `rowsum(x, g)` = quote(rows[, list(sum(x)), keyby = g])
)

# The least of a few turns, in milliseconds.
time_call <- function(call, inputs, prepare = identity) {
  run <- prepare(as.function(list(call), list2env(inputs, parent = globalenv())))
  times <- numeric()
  while (sum(times) < 0.25 || length(times) < 2 && sum(times) < 1) {
    start <- gpubase:::cpp_seconds()
    result <- run()
    if (isS4(result)) gpu_eval(result)
    times <- c(times, gpubase:::cpp_seconds() - start)
  }
  list(ms = signif(1000 * min(times), 3), result = as.vector(result))
}

table <- do.call(
  rbind,
  lapply(counts, function(count) {
    inputs <- list(x = rnorm(count), p = runif(count), g = sample(100L, count, TRUE))
    inputs$m <- matrix(inputs$x, ncol = 20)
    arrays <- lapply(inputs, gpu_array)
    inputs$rows <- data.table::as.data.table(inputs[c("x", "g")])
    do.call(
      rbind,
      lapply(calls, function(call) {
        base <- time_call(call, inputs)
        ours <- time_call(call, arrays, gpu_accelerate)
        stopifnot(all.equal(ours$result, base$result))
        peer <- with_data_table[[deparse1(call)]]
        data.frame(
          work = deparse1(call), count, base_ms = base$ms, cpu_ms = ours$ms,
          speedup = signif(base$ms / ours$ms, 2),
          data_table_ms = if (is.null(peer)) NA else time_call(peer, inputs)$ms
        )
      })
    )
  })
)
write.csv(table, file.path(commandArgs(TRUE)[[1]], "algorithms-cpu.csv"), row.names = FALSE)
print(table, row.names = FALSE)
