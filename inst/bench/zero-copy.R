# Calls from R's memory on a device that shares it, with and without zero copy.
# usage: Rscript zero-copy.R FOLDER DEVICE
bench <- source(system.file("bench", "measure.R", package = "gpubase"))$value
device <- bench$devices[[1]]

# The driver reads the setting when it first needs a buffer for results, so each has its own R.
rows <- lapply(c("on", "off"), function(setting) {
  callr::r(env = c(GPUBASE_ZERO_COPY = setting), args = list(device), function(device) {
    library(gpubase)
    gpu_device(device)
    x <- matrix(runif(5e7), ncol = 20)
    y <- as.double(runif(nrow(x)) < 0.5)
    small <- gpu_array(as.double(1:1000))
    row_of <- function(work, sides, run, expected) {
      error <- function(result) max(abs(result / expected - 1))
      timed <- gpubase:::time_calls(run)
      data.frame(
        work = work, size = paste(gpubase:::whole_number(sides), collapse = " x "), device = device,
        zero_copy = Sys.getenv("GPUBASE_ZERO_COPY"), ms = signif(1000 * timed$seconds, 4),
        error = signif(error(timed$result), 1)
      )
    }
    fitted <- function(...) deviance(gpu_logit_fit(x, y, ...))
    rbind(
      row_of("sum", length(x), function() gpu_sum(x), sum(x)),
      row_of("x' y", dim(x), function() gpu_gemm(x, y, trans_a = TRUE), crossprod(x, y)),
      row_of("logit", dim(x), fitted, fitted(device = "cpu")),
      row_of("there and back", length(x), function() as.matrix(gpu_array(x)), x),
      row_of("resident sum", 1000, function() sum(small), 500500)
    )
  })
})
bench$write_table(do.call(rbind, rows), "zero-copy")
