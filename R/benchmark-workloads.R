# A workload has `inputs`, functions of them that `run` on a device and in `base` R, and one that
# gives the relative `error` of a result. Each is made when its turn comes, to save memory.
benchmark_workloads <- function(scale) {
  rows <- function(count) max(1000, round(count * scale))
  extents <- pmax(1, round(c(6400, 4800, 3200) * sqrt(scale)))
  list(
    sum = function() sum_workload(rows(1e6)),
    sum = function() sum_workload(rows(1e8)),
    pvar = function() pvar_workload(rows(1e6)),
    pvar = function() pvar_workload(rows(1e8)),
    gemm = function() gemm_workload(extents[[1]], extents[[2]], extents[[3]]),
    logit = function() logit_workload(rows(250000), 20),
    logit = function() logit_workload(rows(5e6), 100)
  )
}

# The leading bits of the values add up without rounding, and the rest are a million times smaller.
precise_sum <- function(x) {
  unit <- 2^(ceiling(log2(max(-min(x), max(x), .Machine$double.xmin))) - 20)
  rounder <- 1.5 * 2^52 * unit
  leading <- (x + rounder) - rounder
  sum(leading) + sum(x - leading)
}

relative_to <- function(reference) {
  force(reference)
  function(result) max(abs(result - reference)) / max(abs(reference))
}

# runif() gives only 32 bits, whose sums hardly round.
full_uniform <- function(count) {
  runif(count) * pi
}

sum_workload <- function(count) {
  x <- full_uniform(count)
  list(
    size = whole_number(count), inputs = list(x), error = relative_to(precise_sum(x)),
    run = function(inputs, device) gpu_sum(inputs[[1]], device = device),
    base = function(inputs) sum(inputs[[1]])
  )
}

pvar_workload <- function(count) {
  samples <- list(full_uniform(count), full_uniform(count))
  squares <- vapply(samples, function(x) precise_sum((x - mean(x))^2), 0)
  list(
    size = paste("2 x", whole_number(count)), inputs = samples,
    error = relative_to(sum(squares) / (2 * count - 2)),
    run = function(inputs, device) gpu_pvar(inputs[[1]], inputs[[2]], device = device),
    base = function(inputs) (var(inputs[[1]]) + var(inputs[[2]])) / 2
  )
}

gemm_workload <- function(m, k, n) {
  a <- matrix(full_uniform(m * k) - pi / 2, m)
  b <- matrix(full_uniform(k * n) - pi / 2, k)
  checked <- cbind(sample.int(m, 100, TRUE), sample.int(n, 100, TRUE))
  error <- relative_to(apply(checked, 1, function(at) precise_sum(a[at[[1]], ] * b[, at[[2]]])))
  list(
    size = format_dims(c(m, k, n)), inputs = list(a, b),
    error = function(result) error(as.matrix(result)[checked]),
    run = function(inputs, device) {
      product <- gpu_gemm(inputs[[1]], inputs[[2]], device = device)
      if (is_gpu_array(product)) gpu_eval(product) else product
    },
    base = function(inputs) inputs[[1]] %*% inputs[[2]]
  )
}

logit_inputs <- function(rows, columns) {
  # Lagged copies of one normal sample are as independent as fresh ones, and far quicker to make.
  normals <- rnorm(rows + columns)
  x <- vapply(seq_len(columns), function(j) normals[j:(j + rows - 1)], numeric(rows))
  list(x, as.double(runif(rows) < plogis(3 * x[, 1] - 2 * x[, 2] + 1)))
}

logit_workload <- function(rows, columns) {
  inputs <- logit_inputs(rows, columns)
  error <- relative_to(polished_coefficients(inputs[[1]], inputs[[2]]))
  list(
    size = format_dims(c(rows, columns)), inputs = inputs,
    error = function(result) error(result$coefficients),
    run = function(inputs, device) gpu_logit_fit(inputs[[1]], inputs[[2]], device = device),
    base = function(inputs) glm.fit(cbind(1, inputs[[1]]), inputs[[2]], family = binomial())
  )
}

# One more Newton step, whose gradient R sums in long double.
polished_coefficients <- function(x, y) {
  fit <- gpu_logit_fit(x, y, device = "cpu")
  estimate <- fit$coefficients
  residuals <- y - plogis(estimate[[1]] + as.vector(x %*% estimate[-1]))
  gradient <- c(sum(residuals), vapply(seq_len(ncol(x)), function(j) sum(x[, j] * residuals), 0))
  estimate + as.vector(vcov(fit) %*% gradient)
}
