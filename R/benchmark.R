#' Time the main functions on your devices
#'
#' Runs sums, pooled variances, a matrix product and two logistic regressions on each device and in
#' base R, and checks each result that it timed against a more precise reference. The result
#' prints as a short report with the machine's devices and rates, which suits a bug tracker.
#'
#' A time is the mean of a loop of whole calls from R, after one call to warm up, so it counts the
#' garbage collections that they cause. Calls are repeated at least five times and for 0.3 seconds,
#' but at most 200 times and for 5 seconds.
#'
#' @param devices Ids from [gpu_devices()], and `"R"` for base R. The default is base R and every
#'   device with double precision, except OpenCL devices that are CPUs.
#' @param scale The size of the data, as a share of the size in the package's published results. At
#'   1 the largest workload takes 4 GB on the device, and `glm.fit()` needs some 20 GB and minutes.
#' @param work A regular expression for the workloads to run, of `"sum"`, `"pvar"`, `"gemm"` and
#'   `"logit"`. Without it, all are run, and the logistic posterior is timed once with each sampler.
#'   By default that includes the GPUs without doubles.
#' @return A data frame with the columns `work`, `size`, `device`, `data` (`"host"` for R's memory,
#'   or `"resident"`), `ms`, `speedup` over base R, and the relative `error`. Where a device has too
#'   little memory, the last three are `NA`. The attribute `posteriors` has the samplers' `seconds`,
#'   their least effective sample size `ess`, and the greatest `shift` of a posterior mean from the
#'   maximum, in standard errors.
#' @export
#' @examples
#' gpu_benchmark(c("R", "cpu"), scale = 0.001, work = "gemm")
gpu_benchmark <- function(devices = NULL, scale = 0.1, work = "") {
  all <- gpu_devices()
  usual <- all[all$kind != "cpu" | all$id == "cpu", ]
  sampled <- devices %||% usual$id
  devices <- devices %||% c("R", usual$id[usual$double])
  if (!is.character(devices) || length(devices) == 0 || anyNA(devices)) {
    stop_must_be("devices", "ids from `gpu_devices()`, or \"R\"", devices)
  }
  sampled <- setdiff(sampled, "R")
  if (!is_one_number(scale) || scale <= 0 || scale > 10) {
    stop_must_be("scale", "a positive number, at most 10", scale)
  }
  workloads <- benchmark_workloads(scale)
  chosen <- if (is_one_string(work)) as_input_error(grep(work, names(workloads)), "`work`")
  if (length(chosen) == 0) stop_must_be("work", "a pattern for sum, pvar, gemm or logit", work)
  table <- do.call(rbind, lapply(chosen, function(i) {
    cbind(work = names(workloads)[[i]], run_workload(with_seed(1, workloads[[i]]()), devices))
  }))
  structure(
    table,
    class = c("gpu_benchmark", "data.frame"),
    machine = list(devices = all, rates = device_rates()),
    posteriors = if (missing(work) && length(sampled) > 0) time_posteriors(sampled, scale)
  )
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
  # Later calls run the kernels that a GPU has compiled for their expressions by then.
  tier <- choose_tier("compiled")
  on.exit(choose_tier(tier))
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
  list(seconds = mean(timed), result = result)
}
