# What kind of object a value is.

# Complex arrays have our class too, and R also copies it to text. Every method leaves those to
# by_base_r().
is_gpu_array <- function(x) {
  is.object(x) && .Call(`_gpubase_cpp_is_array`, x)
}

is_gpu_sparse <- function(x) {
  isS4(x) && any(oldClass(x) == "gpu_sparse")
}

is_on_device <- function(x) {
  is.object(x) && (.Call(`_gpubase_cpp_is_array`, x) || is_gpu_sparse(x))
}

is_recorded <- function(x) {
  .Call(`_gpubase_cpp_has_recorded`, list(x))
}

element_type <- function(x) {
  if (is.object(x) && .Call(`_gpubase_cpp_is_array`, x)) {
    .Call(`_gpubase_cpp_type`, x)
  } else if (typeof(x) == "S4") {
    if (is_gpu_sparse(x)) x@type else "double"
  } else {
    typeof(x)
  }
}
