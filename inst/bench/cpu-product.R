# gpubase's own CPU product beside R's BLAS, which should be a tuned one, in GFLOP/s.
# usage: Rscript cpu-product.R FOLDER
Sys.setenv(GPUBASE_BLAS = "off")
library(gpubase)
invisible(gpu_device("cpu"))
set.seed(1)
options(matprod = "blas")

# R has no floats of its own. .C() copies its arguments, so the time of a product of depth 0 is
# taken off.
sgemm_seconds <- function(x, y) {
  sgemm <- getNativeSymbolInfo("sgemm_", dyn.load(extSoftVersion()[["BLAS"]]))
  arguments <- lapply(list(x, y, matrix(0, nrow(x), ncol(y))), function(values) {
    writeBin(as.vector(values), raw(), size = 4)
  })
  seconds <- vapply(c(ncol(x), 0L), FUN.VALUE = 0, function(depth) {
    gpubase:::time_calls(function() {
      .C(
        sgemm, charToRaw("N"), charToRaw("N"), nrow(x), ncol(y), depth, as.single(1),
        arguments[[1]], nrow(x), arguments[[2]], nrow(y), as.single(1), arguments[[3]], nrow(x)
      )
    })$seconds
  })
  list(seconds = seconds[[1]] - seconds[[2]])
}

measure <- function(work, sides, f, share = 2) {
  x <- matrix(rnorm(sides[[1]] * sides[[2]]), sides[[1]])
  y <- matrix(rnorm(sides[[2]] * sides[[3]]), sides[[2]])
  rate <- function(timed) signif(share * prod(sides) / timed$seconds / 1e9, 3)
  theirs <- gpubase:::time_calls(function() f(x, y))
  ours <- vapply(c("double", "float"), FUN.VALUE = 0, function(type) {
    given <- lapply(list(x, y), gpu_array, type)
    timed <- gpubase:::time_calls(function() gpu_eval(do.call(f, given)))
    tolerance <- c(double = 1e-12, float = 1e-4)[[type]]
    stopifnot(all.equal(as.matrix(timed$result), theirs$result, tolerance = tolerance))
    rate(timed)
  })
  data.frame(
    work, size = paste(sides, collapse = " x "), blas = rate(theirs), t(ours),
    sgemm = if (work == "product" && min(sides) > 100) rate(sgemm_seconds(x, y)) else NA
  )
}

times <- function(x, y) x %*% y
table <- rbind(
  measure("product", c(2000, 2000, 2000), times), measure("product", c(300, 300, 300), times),
  measure("product", c(100000, 40, 40), times), measure("product", c(40, 100000, 40), times),
  measure("product", c(5000, 5000, 1), times),
  measure("tcrossprod", c(2000, 2000, 2000), function(x, y) tcrossprod(x), 1)
)
write.csv(table, file.path(commandArgs(TRUE)[[1]], "cpu-product.csv"), row.names = FALSE)
print(table, row.names = FALSE)
