# Launches every kernel on the default device, on sizes that end in the middle of a tile.
# usage: Rscript kernel-tour.R [small]    which leaves out what a simulator would take hours over
library(gpubase)
is_small <- length(commandArgs(TRUE)) > 0
set.seed(1)
gpubase:::choose_tier(Sys.getenv("GPUBASE_TEST_TIER", "automatic"))

for (count in c(1, 2049, 70001)) {
  x <- rnorm(count)
  for (values in list(x, x > 0, gpu_array(gpu_array(c(x, NA)), "float"))) {
    gpu_sum(values)
    gpu_pvar(values, values)
  }
}

shapes <- list(c(3, 5, 2), c(300, 1100, 1), c(1, 70, 300), c(70, 130, 90))
if (!is_small) shapes <- c(shapes, list(c(70, 1100, 90), c(1601, 19, 1500)))
for (shape in shapes) {
  a <- matrix(rnorm(shape[[1]] * shape[[2]]), shape[[1]])
  b <- matrix(rnorm(shape[[2]] * shape[[3]]), shape[[2]])
  stopifnot(all.equal(gpu_gemm(a, b, alpha = 2), 2 * a %*% b))
  gpu_gemm(t(a), t(b), trans_a = TRUE, trans_b = TRUE, type = "float")
}

tall <- matrix(rnorm(2101 * 5), ncol = 5)
stopifnot(all.equal(gpu_gemm(tall, gpu_gemm(tall, 1:5), trans_a = TRUE), crossprod(tall) %*% 1:5))

rows <- list(x = matrix(rnorm(4101 * 9), 4101), g = sample(3, 4101, TRUE))
slopes <- gpu_gradient(function(p, x, g) sum(exp(x %*% p[1:9]) + p[10:12][g]^2))
found <- slopes(c(numeric(9), 1, 1, 1), gpu_array(rows$x), rows$g)
stopifnot(all.equal(found, c(colSums(rows$x), 2 * tabulate(rows$g))))

for (columns in c(0, 3, 20, if (!is_small) c(100, 300))) {
  rows <- 1001 + 10 * columns
  x <- matrix(rnorm(rows * columns), rows)
  y <- rbinom(rows, 1, 0.5)
  weights <- if (columns %% 3 == 0) rpois(rows, 2)
  stopifnot(gpu_logit_fit(x, y, weights = weights, offset = rnorm(rows))$converged)
  suppressWarnings(gpu_logit_fit(
    x, y,
    weights = weights, method = "nuts", chains = 1 + columns %% 17, warmup = 0, draws = 1,
    max_treedepth = 1
  ))
}
wide <- matrix(rnorm(401 * 37), 401)
invisible(suppressWarnings(gpu_logit_fit(
  wide, rbinom(401, 1, 0.5), method = "nuts", chains = 1, warmup = 0, draws = 1, max_treedepth = 1
)))
counts <- data.frame(n = rpois(301, 3) + 1, x = rnorm(301), g = sample(letters[1:3], 301, TRUE))
tweedie <- utils::modifyList(quasipoisson(), list(
  variance = function(mu) mu^1.5,
  dev.resids = function(y, mu, wt) 4 * wt * (sqrt(y) - sqrt(mu))^2 / sqrt(mu)
))
for (family in list(poisson(), Gamma(), gaussian("log"), quasi("sqrt", "mu^3"), tweedie)) {
  fit <- gpu_glm(n ~ x * g, family, counts)
  stopifnot(fit$converged, all.equal(sum(hatvalues(fit)), 6), is.finite(vcov(fit, cluster = ~n)))
}
for (method in c("bayes", "nuts")) {
  posterior <- suppressWarnings(gpu_glm(
    rnbinom(301, 2, mu = 9) ~ x, gpu_negbin(), counts, method = method, warmup = 0, draws = 9,
    max_treedepth = 1
  ))
  stopifnot(is.finite(predict(posterior, counts[1:9, ], interval = "credible")))
}
stopifnot(gpu_logit_fit(cbind(x[, 1], x[, 1] + 1e-6 * x[, 2]), y)$converged)
stopifnot(suppressWarnings(gpu_logit_fit(x[, 1], x[, 1] > 0))$diverging == "x")

for (sides in list(c(3, 2), c(70, 131), c(3, 9001), c(9001, 3))) {
  x <- gpu_array(array(rnorm(prod(sides)), sides))
  suppressWarnings(gpu_eval(
    t(log(x)), rowSums(x), colMeans(x, na.rm = TRUE), cumsum(x), cumprod(x), cummax(x), x[x > 0],
    max.col(x, "first"), cumsum(x > 0), replace(x, c(2, 1, 2), 1:3), rbind(x, 1), x[, 2],
    `[<-`(x + 0, 2, , value = 1), replace(x, 3:4, 0),
    gpubase:::column_greatest(if (sides[[2]] > 9) x[, 1:9] else x, 3)
  ))
}

for (order in c(5, 75)) {
  x <- gpu_array(matrix(rnorm(order^2), order))
  gpu_eval(solve(x), chol2inv(chol(crossprod(x) + 1)), backsolve(x, x[, 1]))
}

gpu_accelerate({
  for (count in c(7, if (is_small) 4201 else 70001)) {
    x <- gpu_rnorm(count)
    gpu_eval(
      x[order(x)], sort(1e9 + x, TRUE), findInterval(x, -1:1), rowsum(x, sample(9, count, TRUE)),
      rowsum(x, sample(3000, count, TRUE)), apply(matrix(x[1:6], 2), 2, cumsum), fft(x[1:7]),
      qgamma(pt(x[1:7], 3), 2)
    )
    # Matching reads slots that other work-items write, by design.
    if (!is_small) gpu_eval(unique(round(x)), fft(x))
  }
  gpu_eval(fft(gpu_rnorm(c(35, 32))), cumsum(gpu_rnorm(if (is_small) 9 else 3e6)))
  stopifnot(abs(median(gpu_rnorm(17001))) < 0.1)
})

for (type in c("double", "float")) {
  for (rows in c(6, 7, 1030)) {
    gpu_eval(gpu_rnorm(c(rows, 301), type = type), rowSums(gpu_runif(c(rows, 301), type = type)))
  }
}
lengths <- c(3, 0, 2100, 49, rep(c(1, 20, 70), 40))
uneven <- Matrix::sparseMatrix(
  rep(seq_along(lengths), lengths), unlist(lapply(lengths, sample.int, n = 2100)), x = 1
)
for (columns in c(1, 3, 11, 40)) {
  b <- matrix(rnorm(2100 * columns), 2100)
  stopifnot(all.equal(as.vector(gpu_sparse(uneven) %*% b), as.vector(uneven %*% b)))
  gpu_eval(tcrossprod(t(b), gpu_sparse(uneven) * seq_along(lengths)))
}
system <- gpu_sparse(Matrix::tcrossprod(uneven) + Matrix::Diagonal(length(lengths), 100))
gpu_eval(solve(system, seq_along(lengths), tol = 1e-3))
design <- Matrix::rsparsematrix(300, 45, 0.75)
stopifnot(gpu_logit_fit(design, rbinom(300, 1, 0.5))$converged)

counts <- data.frame(y = rpois(300, 2), x = rnorm(300), g = 1:20)
invisible(suppressWarnings(lapply(c(y ~ x, y ~ x + (x | g)), function(formula) {
  gpu_glm(formula, poisson, counts, method = "nuts", precision = "mixed", warmup = 2, draws = 2)
})))

# Many chains share a pass. With enough rows, the chains stay on the device.
visits <- data.frame(x = rnorm(if (is_small) 301 else 20001))
visits <- transform(visits, y = rpois(length(x), 2), unit = sample(1500, length(x), TRUE))
visits$town <- visits$unit %% 9
for (formula in c(y ~ x, if (!is_small) y ~ x + (1 | town) + (x | unit))) {
  for (precision in c("double", "mixed")) {
    suppressWarnings(gpu_glm(
      formula, poisson, visits, method = "nuts", precision = precision, chains = 33, warmup = 1,
      draws = 1, max_treedepth = 2
    ))
  }
}

# So do those of a function with many parameters. The second window finds the metric's directions.
unit <- sample(600, 4100, TRUE)
ridge <- function(p) sum(dnorm(p[1] + p[-1][unit], log = TRUE)) + sum(dnorm(p, log = TRUE))
invisible(suppressWarnings(gpu_sample(
  numeric(601), ridge, chains = 2, warmup = if (is_small) 1 else 100, draws = 1, max_treedepth = 2,
  device = gpu_device()
)))

invisible(capture.output(for (name in c("kernel.R", if (!is_small) "ball.R")) {
  source(system.file("examples", name, package = "gpubase"))
}))

if (is_small) {
  wide <- matrix(rnorm(400 * 160), 400)
  invisible(suppressWarnings(gpu_logit_fit(wide, rbinom(400, 1, 0.5), maxit = 1)))
  quit()
}

invisible(gpu_memory(empty = TRUE))
options(gpubase.memory_limit = gpu_memory()[["in_use"]] + 1e6)
x <- matrix(rnorm(3e5), ncol = 30)
stopifnot(
  all.equal(gpu_sum(x), sum(x)), all.equal(gpu_gemm(x, x, trans_a = TRUE), crossprod(x)),
  all.equal(gpu_gemm(x[1:400, ], x[1:500, ], trans_b = TRUE), tcrossprod(x[1:400, ], x[1:500, ])),
  gpu_logit_fit(x, runif(1e4) < 0.5)$converged
)
