# An array that was saved in format 1 is read as an S4 object with slots, and not as a vector; see
# docs/saved-objects.md. The methods here exist because R cannot see its length and shape.

is_format_1 <- function(x) {
  typeof(x) == "S4" && cpp_is_array(x)
}

format_1_attributes <- function(all) {
  # structure() and attr() set names without dispatch.
  shape <- only_shape(c(all[names(all) == "names"], all[["attributes"]]))
  others <- all[!names(all) %in%
    c("handle", "id", "type", "length", "attributes", "class", "names")]
  c(shape, setNames(others, sub("^gpubase:", "", names(others))))
}

upgraded <- function(x) {
  if (is_format_1(x)) with_attributes(x, all_attributes(x)) else x
}

#' @export
length.gpu_array <- function(x) {
  count <- cpp_length(x)
  if (count <= .Machine$integer.max) as.integer(count) else count
}

#' @export
dim.gpu_array <- function(x) {
  if (is.atomic(x)) attr(x, "dim", exact = TRUE) else shape_of(x)[["dim"]]
}

#' @export
dimnames.gpu_array <- function(x) {
  if (is.atomic(x)) attr(x, "dimnames", exact = TRUE) else shape_of(x)[["dimnames"]]
}

#' @export
names.gpu_array <- function(x) {
  if (is.atomic(x)) {
    return(attr(x, "names", exact = TRUE))
  }
  if (length(dim(x)) == 1) dimnames(x)[[1]] else shape_of(x)[["names"]]
}

#' @export
is.array.gpu_array <- function(x) {
  !is.null(dim(x))
}

#' @export
is.matrix.gpu_array <- function(x) {
  is_matrix(x)
}

#' @export
is.numeric.gpu_array <- function(x) {
  element_type(x) %in% c("double", "float", "integer")
}
