#' Memory in use on a device
#'
#' An array's memory goes back to a pool when R collects the array, and the pool keeps some for
#' reuse. gpubase runs the collector and empties the pool by itself before it reports that memory
#' has run out, so `empty = TRUE` is needed only to make room for another program.
#'
#' @param device An id from [gpu_devices()]. The default is [gpu_device()].
#' @param empty Whether to run R's collector first, give the pool's spare memory back to the device,
#'   and start `peak` afresh.
#' @return A named vector of bytes: `in_use` by arrays (also by those that R has not collected yet),
#'   `cached` for reuse, the `peak` of those two together, and the `limit`, which is the device's
#'   memory or the option `gpubase.memory_limit`.
#' @export
#' @examples
#' x <- gpu_array(numeric(1e6))
#' gpu_memory()
#' rm(x)
#' gpu_memory(empty = TRUE)
gpu_memory <- function(device = NULL, empty = FALSE) {
  check_device(device)
  check_flag(empty, "empty")
  if (empty) gc()
  cpp_memory(cpp_choose_device(device, list()), empty)
}
