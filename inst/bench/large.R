# Work beyond a memory limit, and the card together with the CPU. It needs some 60 GB on the host.
# usage: Rscript large.R FOLDER [DEVICE ...]
bench <- source(system.file("bench", "measure.R", package = "gpubase"))$value

# `run` takes the device. `limit` is in GB.
limited <- function(work, sides, limit, run, error, devices = bench$devices) {
  old <- options(gpubase.memory_limit = 1e9 * limit)
  on.exit(options(old))
  do.call(rbind, lapply(devices, function(ids) {
    gpu_memory(ids[[1]], empty = TRUE)
    row <- bench$measure(work, sides, toString(ids), function() run(ids), error)
    row$gb_per_s <- NULL
    cbind(row, limit_gb = limit, peak_gb = signif(gpu_memory(ids[[1]])[["peak"]] / 1e9, 3))
  }))
}

off_by <- function(expected) function(result) max(abs(result - expected)) / max(abs(expected))
uniforms <- function(sides) {
  values <- gpu_runif(sides, -1, 1, device = "cpu")
  if (length(sides) == 1) as.vector(values) else as.matrix(values)
}

moments <- function(count, limits) {
  x <- uniforms(count)
  half <- count / 2
  total <- off_by(sum(x))
  run <- function(device) gpu_sum(x, device = device)
  sums <- lapply(limits, function(limit) limited("sum", count, limit, run, total))
  teams <- c("cpu", lapply(bench$devices, c, "cpu"))
  if (count == 1e9) sums <- c(sums, list(limited("sum", count, Inf, run, total, teams)))
  rm(x)
  x <- uniforms(half)
  y <- uniforms(half)
  pooled <- off_by((var(x) + var(y)) / 2)
  c(sums, lapply(limits, function(limit) {
    limited("pvar", count, limit, function(device) gpu_pvar(x, y, device = device), pooled)
  }))
}

product <- function(rows, order, limits) {
  a <- uniforms(c(rows, order))
  b <- uniforms(c(order, order))
  at <- c(1, rows %/% 3, rows)
  corners <- off_by(a[at, ] %*% b)
  lapply(limits, function(limit) {
    run <- function(device) gpu_gemm(a, b, device = device)
    limited("gemm", c(rows, order, order), limit, run, function(result) corners(result[at, ]))
  })
}

fit <- function(rows, limits) {
  x <- uniforms(c(rows, 100))
  y <- as.double(x[, 1] + rlogis(rows) > 0)
  iterations <- NA
  score <- function(fit) {
    iterations <<- fit$iter
    max(abs(crossprod(x, y - plogis(x %*% coef(fit)[-1] + coef(fit)[[1]])))) / rows
  }
  run <- function(device) gpu_logit_fit(x, y, device = device)
  upload <- function(device) gpu_array(x, device = device)
  first <- function(result) abs(result[[1]] - x[[1]])
  c(list(limited("upload", dim(x), Inf, upload, first)), lapply(limits, function(limit) {
    whole <- limited("logit", dim(x), limit, run, score)
    each <- list("logit, an iteration", signif(whole$ms / iterations, 4))
    rbind(whole, replace(whole, c("work", "ms"), each))
  }))
}

beyond_32_bits <- function() {
  x <- logical(2^32 + 1000)
  x[c(1, 2^31 + 1, 2^32 + 1, length(x))] <- TRUE
  run <- function(device) gpu_sum(x, device = device)
  list(limited("sum of logicals", length(x), 1, run, off_by(4)))
}

bench$write_table(name = "large", do.call(rbind, c(
  moments(1e9, c(Inf, 1, 0.5)), moments(1e8, 0.5),
  product(2e4, 2e4, c(Inf, 2)), product(2e5, 2000, 0.25), product(2e4, 2000, 0.25),
  fit(5e6, c(Inf, 1, 0.1)), fit(5e5, c(Inf, 0.1)), beyond_32_bits()
)))
