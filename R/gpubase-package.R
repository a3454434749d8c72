#' @section Where to start:
#' [gpu_sitrep()] says which devices were found, and `vignette("gpubase")` is a tour. [gpu_array()]
#' and [gpu_accelerate()] run your own numerical code on a device, and [gpu_glm()] fits models.
#' [gpu_mle()] and [gpu_sample()] fit a model that you write as an R function.
#'
#' @section Options:
#' * `gpubase.threads`: the threads that compute on `"cpu"` and that stage transfers. The default is
#'   one for each core. It changes no result, except through a threaded BLAS, which has its own
#'   setting.
#' * `gpubase.memory_limit`: the most bytes that gpubase holds on each device. Larger inputs are
#'   [streamed][gpubase-large-data].
#' * `gpubase.copy_limit`: the bytes of a device array that other code may copy to R's memory
#'   without a message. The default is `2^26`.
#' * `gpubase.progress`: whether long work shows a progress bar. The default is `interactive()`.
#'
#' @section Conditions:
#' Every error has the class `gpubase_error` and one of `gpubase_input_error`,
#' `gpubase_device_error`, `gpubase_memory_error` and `gpubase_compile_error`.
#'
#' Every warning has the class `gpubase_warning` and one of `gpubase_input_warning`,
#' `gpubase_separation_warning`, `gpubase_convergence_warning` and `gpubase_divergence_warning`.
#'
#' The message about a large copy has the class `gpubase_copy_message`, and that about finite
#' differences has the class `gpubase_derivative_message`.
#' @keywords internal
#' @useDynLib gpubase, .registration = TRUE
#' @importFrom Rcpp sourceCpp
#' @importFrom methods setClass setMethod show
#' @import stats
#' @examples
#' gpu_sum(1:100)
#' tryCatch(gpu_sum(letters), gpubase_input_error = conditionMessage)
"_PACKAGE"

.onLoad <- function(libname, pkgname) {
  # CRAN's checks allow two cores.
  is_limited <- !tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_")) %in% c("", "false")
  cpp_start(
    enc2utf8(system.file("kernels", package = pkgname)),
    enc2utf8(path.expand(tools::R_user_dir(pkgname, "cache"))),
    enc2utf8(.libPaths()),
    getNamespaceVersion(pkgname),
    if (is_limited) 2L else .Machine$integer.max
  )
  register_old_classes()
  set_masked(baseenv())
  stay_in_front_of(c("pROC", "proxy", "SparseM"))
  add_method("solve", array_solve)
  add_method("solve", solve.gpu_sparse, class = "gpu_sparse")
  refuse_sparse_generics()
  when_loaded("Matrix", add_matrix_methods)
  when_loaded("posterior", add_posterior_methods)
  when_loaded("vctrs", add_vctrs_methods)
  when_loaded("zoo", add_zoo_methods)
  declare_implicit_classes()
  add_shape_methods()
  add_old_array_methods()
}

.onAttach <- function(libname, pkgname) {
  attached <- as.environment(paste0("package:", pkgname))
  attach_masks(attached)
  packageStartupMessage(
    "gpubase masks ", length(mask_names), " functions of base and stats for device arrays; ",
    "see ?`gpubase-masks`."
  )
  # That line takes the place of library()'s own list.
  assign(".conflicts.OK", TRUE, attached) # nolint: object_name_linter.
  # Loading fills a new session's heap, and R grows that only in the second of two collections. They
  # cost less now than after the script's own objects have been made.
  for (turn in 1:2) gc(full = FALSE)
}

.onUnload <- function(libpath) {
  cpp_stop()
}

utils::globalVariables(".Generic")
