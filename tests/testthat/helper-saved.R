# Calls `task` in a new R that has only R's own packages.
without_gpubase <- function(task, ...) {
  environment(task) <- globalenv()
  callr::r(function(task, ...) {
    .libPaths(character(), include.site = FALSE)
    stopifnot(!requireNamespace("gpubase", quietly = TRUE))
    task(...)
  }, list(task, ...))
}
