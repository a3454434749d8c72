# Sorting, groups, decompositions, transforms and distributions on resident doubles, beside the
# peers' times if the folder has them.
# usage: Rscript algorithms.R FOLDER [DEVICE ...]
bench <- source(system.file("bench", "measure.R", package = "gpubase"))$value

gap <- function(found, expected) max(abs(as.vector(found - expected))) / max(abs(expected))

vectors <- gpu_accelerate(function(device, count = 1e8) {
  x <- gpu_eval(gpu_rnorm(count, device = device))
  row_of <- function(work, run, error, sides = count) bench$measure(work, sides, device, run, error)
  is_sorted <- function(sorted) any(diff(sorted) < 0) + abs(sum(sorted^3) / sum(x^3) - 1)
  by_group <- function(groups) {
    g <- gpu_eval(as.integer(groups * gpu_runif(count, device = device)) + 1L)
    expected <- c(sum(x * (g == 1L)), sum(x * (g == groups)))
    row_of(
      "rowsum", function() rowsum(x, g), function(sums) gap(sums[c(1, groups)], expected),
      c(count, groups)
    )
  }
  signal <- gpu_eval(x[seq_len(2^24)])
  angles <- 2 * 12345 * (seq_len(2^24) - 1) / 2^24
  wave <- complex(real = sum(signal * cospi(angles)), imaginary = -sum(signal * sinpi(angles)))
  chances <- gpu_eval(pnorm(x))
  first <- as.vector(x[1:1000])
  list(
    row_of("sort", function() sort(x), is_sorted),
    row_of("order", function() order(x), function(places) is_sorted(x[places])),
    row_of("median", function() median(x), function(middle) abs(2 * sum(x < middle) - count)),
    by_group(100L), by_group(1000000L),
    row_of("fft", function() fft(signal), function(z) gap(z[12346], wave), 2^24),
    row_of("pt", function() pt(x, 10), function(p) gap(p[1:1000], pt(first, 10))),
    row_of("qgamma", function() qgamma(chances, 3), function(q) {
      gap(q[1:1000], qgamma(pnorm(first), 3))
    })
  )
})

matrices <- gpu_accelerate(function(device) {
  tall <- gpu_eval(gpu_rnorm(c(1e6, 100), device = device))
  graded <- gpu_eval(tall %*% (10^-(0:99 / 20) * qr.Q(qr(matrix(rnorm(1e4), 100)))))
  square <- gpu_eval(gpu_rnorm(c(4000, 4000), device = device))
  symmetric <- gpu_eval(square + t(square))
  error_of <- function(x, left, right) {
    max(abs(left %*% right - x)) / max(abs(x)) + max(abs(crossprod(left) - diag(ncol(left))))
  }
  by_qr <- function(work, x) {
    factors <- function(decomposition = qr(x)) list(qr.Q(decomposition), qr.R(decomposition))
    bench$measure(work, dim(x), device, factors, function(found) {
      error_of(x, found[[1]], found[[2]])
    })
  }
  by_svd <- function(x) {
    error <- function(found) error_of(x, found$u, found$d * t(found$v))
    bench$measure("svd", dim(x), device, function() svd(x), error)
  }
  eigen_error <- function(found) error_of(symmetric, found$vectors, found$values * t(found$vectors))
  list(
    by_qr("qr", tall), by_qr("qr, condition 1e5", graded), by_svd(tall), by_svd(square),
    bench$measure("eigen", dim(square), device, function() eigen(symmetric, TRUE), eigen_error)
  )
})

rows <- lapply(bench$devices, function(device) c(vectors(device), matrices(device)))
bench$write_table(name = "algorithms", do.call(rbind, unlist(rows, recursive = FALSE)))
