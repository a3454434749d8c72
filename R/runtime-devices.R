#' List and choose devices
#'
#' `gpu_devices()` lists what this machine can compute on. `gpu_device()` gets or sets the default,
#' which every function uses unless its `device` argument or its arrays say otherwise.
#'
#' The default is the first device with double precision among: a CUDA GPU, a discrete OpenCL GPU,
#' an integrated one, and `"cpu"`. An OpenCL device that is a CPU is never the default. The
#' environment variable `GPUBASE_DEVICE` overrides the choice. An NVIDIA card appears twice when the
#' CUDA Toolkit is installed, once for each way of reaching it.
#'
#' With `"auto"`, each sum, variance, dense product and fit of data in R's memory goes to the CPU or
#' to a GPU, whichever should finish first by the rates that [gpu_sitrep()] shows. A GPU without
#' doubles can then sample posteriors. New arrays and all other work go to the usual default. The
#' last bits of a result depend on the device, so name one where they must repeat on other days.
#' `"auto"` also serves as any function's `device`, and in `GPUBASE_DEVICE`.
#'
#' Some drivers compute wrong numbers without an error. So when gpubase first meets a device, it
#' runs a self-test of a few seconds against known answers, and measures its rates. Both are kept
#' on disk until the driver or gpubase changes. A device that fails is still listed, but is never
#' the default, and asking for it is a `gpubase_device_error`.
#'
#' @param device An id from `gpu_devices()`, such as `"cuda:0"`, `"opencl:1"` or `"cpu"`, or else
#'   `"auto"`.
#' @return `gpu_devices()` returns a data frame with a row for each device and the columns `id`,
#'   `backend`, `name`, `kind` (`"discrete"`, `"integrated"` or `"cpu"`), `memory` (bytes), `double`
#'   (whether it has double precision), `unified` (whether it shares the host's memory) and
#'   `default`.
#'
#'   `gpu_device()` returns the default's id. When it sets one, it returns the old id invisibly.
#' @seealso [gpu_sitrep()] for why a device is missing.
#' @export
#' @examples
#' gpu_devices()
#'
#' old <- gpu_device("cpu")
#' gpu_sum(1:10)
#' gpu_device(old)
gpu_devices <- function() {
  devices <- bind_rows(cpp_devices())
  devices$default <- devices$id %in% default_if_any()
  devices
}

#' @rdname gpu_devices
#' @export
gpu_device <- function(device = NULL) {
  check_device(device)
  if (is.null(device)) {
    return(if (cpp_is_default_automatic()) "auto" else cpp_default_device())
  }
  old <- if (!is.null(default_if_any())) gpu_device()
  cpp_set_default_device(device)
  invisible(old)
}

# NULL when GPUBASE_DEVICE names no device, which must not stop the user from finding one.
default_if_any <- function() {
  tryCatch(cpp_default_device(), gpubase_device_error = function(error) NULL)
}

bind_rows <- function(rows) {
  do.call(rbind, lapply(rows, as.data.frame))
}

# How a GPU computes expressions; see src/array/tier.h. It gives the tier before.
choose_tier <- function(tier) {
  tiers <- c("automatic", "interpreted", "compiled")
  tiers[[cpp_choose_tier(match(check_choice(tier, "tier", tiers), tiers) - 1L) + 1]]
}
