#' Time the main functions on your devices
#'
#' Runs sums, pooled variances, a matrix product and two logistic regressions on each device and in
#' base R, and checks each result that it timed against a more precise reference.
#'
#' A time is the median over whole calls from R, after one call to warm up. Calls are repeated at
#' least five times and for 0.3 seconds, but at most 200 times and for 5 seconds.
#'
#' @param devices Ids from [gpu_devices()], and `"R"` for base R. The default is base R and every
#'   device with double precision, except OpenCL devices that are CPUs.
#' @param scale The size of the data, as a share of the size in the package's published results. At
#'   1 the largest workload takes 4 GB on the device, and `glm.fit()` needs some 20 GB and minutes.
#' @param work A regular expression for the workloads to run, of `"sum"`, `"pvar"`, `"gemm"` and
#'   `"logit"`.
#' @return A data frame with the columns `work`, `size`, `device`, `data` (`"host"` for R's memory,
#'   or `"resident"`), `ms`, `speedup` over base R, and the relative `error`. Where a device has too
#'   little memory, the last three are `NA`.
#' @export
#' @examples
#' gpu_benchmark(c("R", "cpu"), scale = 0.001, work = "gemm")
gpu_benchmark <- function(devices = NULL, scale = 0.1, work = "") {
  devices <- devices %||% benchmark_devices()
  if (!is.character(devices) || length(devices) == 0 || anyNA(devices)) {
    stop_must_be("devices", "ids from `gpu_devices()`, or \"R\"", devices)
  }
  if (!is_one_number(scale) || scale <= 0 || scale > 10) {
    stop_must_be("scale", "a positive number, at most 10", scale)
  }
  workloads <- benchmark_workloads(scale)
  chosen <- if (is_one_string(work)) as_input_error(grep(work, names(workloads)), "`work`")
  if (length(chosen) == 0) stop_must_be("work", "a pattern for sum, pvar, gemm or logit", work)
  do.call(rbind, lapply(chosen, function(i) {
    cbind(work = names(workloads)[[i]], run_workload(with_seed(1, workloads[[i]]()), devices))
  }))
}

benchmark_devices <- function() {
  all <- gpu_devices()
  c("R", all$id[all$double & (all$kind != "cpu" | all$id == "cpu")])
}

with_seed <- function(seed, expr) {
  old <- globalenv()$.Random.seed
  on.exit(if (is.null(old)) {
    rm(".Random.seed", envir = globalenv())
  } else {
    assign(".Random.seed", old, globalenv()) # nolint: object_name_linter.
  })
  set.seed(seed)
  expr
}

run_workload <- function(workload, devices, data = c("host", "resident")) {
  rows <- expand.grid(data = data, device = devices, stringsAsFactors = FALSE)
  rows <- rows[rows$device != "R" | rows$data == "host", ]
  measured <- mapply(rows$device, rows$data, USE.NAMES = FALSE, FUN = function(device, data) {
    tryCatch(measure(workload, device, data), gpubase_memory_error = function(error) c(NA, NA))
  })
  data.frame(
    size = workload$size, device = rows$device, data = rows$data, ms = 1000 * measured[1, ],
    speedup = measured[1, match("R", rows$device)] / measured[1, ], error = measured[2, ]
  )
}

measure <- function(workload, device, data) {
  inputs <- workload$inputs
  if (data == "resident") inputs <- lapply(inputs, gpu_array, device = device)
  timed <- if (device == "R") {
    time_calls(function() workload$base(inputs))
  } else {
    time_calls(function() workload$run(inputs, device))
  }
  c(timed$seconds, workload$error(timed$result))
}

time_calls <- function(call) {
  gc()
  times <- numeric()
  repeat {
    result <- NULL
    start <- cpp_seconds()
    result <- call()
    times[[length(times) + 1]] <- cpp_seconds() - start
    timed <- times[-1]
    # Only base R's slowest calls end here at once, and they need no warming up.
    if (times[[1]] > 30) timed <- times
    if (sum(timed) > 5 || (length(timed) >= 5 && sum(timed) > 0.3) || length(timed) == 200) break
  }
  list(seconds = median(timed), result = result)
}
