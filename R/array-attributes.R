# An array's shape is in its slot `attributes`. Any other attribute is one of the S4 object itself,
# so that attr() finds it, with a prefix if a slot has its name.
shape_names <- c("dim", "dimnames", "names")
reserved_names <- c("handle", "id", "type", "length", "attributes", "class")

shape_of <- function(x) {
  if (!is_gpu_array(x)) {
    return(only_shape(attributes(x)))
  }
  # structure() and attr() set names without dispatch.
  names <- attr(x, "names", exact = TRUE)
  if (is.null(names)) x@attributes else only_shape(c(list(names = names), x@attributes))
}

only_shape <- function(all) {
  shape <- list()
  for (name in shape_names) shape[[name]] <- all[[name]]
  shape
}

other_attributes <- function(x) {
  all <- attributes(x)
  if (!is_gpu_array(x)) {
    return(if (!is.object(x)) all[!names(all) %in% shape_names])
  }
  if (length(all) > length(reserved_names)) {
    all <- all[!names(all) %in% c(reserved_names, "names")]
    setNames(all, sub("^gpubase:", "", names(all)))
  }
}

all_attributes <- function(x) {
  c(shape_of(x), other_attributes(x))
}

# Replaces all the attributes. One that is NULL is left out.
with_attributes <- function(x, all) {
  if (length(all) == 0) {
    return(bare(x))
  }
  x <- cpp_coerce(x, x@type, only_shape(all))
  for (name in names(all)[!names(all) %in% shape_names]) {
    stored_name <- if (name %in% reserved_names) paste0("gpubase:", name) else name
    attr(x, stored_name) <- all[[name]]
  }
  x
}

with_names <- function(x, names) {
  cpp_coerce(x, x@type, if (!is.null(names)) list(names = names))
}

check_dims <- function(extents) {
  if (any(extents > .Machine$integer.max)) {
    stop_input("The result would be ", format_dims(extents), ", and an extent is at most 2^31 - 1.")
  }
  if (prod(extents) > 2^52) stop_input("The result would be ", format_dims(extents), ": too large.")
}

with_dims <- function(x, extents, labels = NULL) {
  check_dims(extents)
  storage.mode(extents) <- "integer"
  cpp_coerce(x, x@type, c(list(dim = extents), if (any(lengths(labels) > 0)) list(dimnames = labels)))
}

# The positions of x in its shape. R stores no element of this, whatever the length, so base R's own
# code can check a setter's value or work out an index.
stand_in <- function(x) {
  `attributes<-`(seq_len(x@length), shape_of(x))
}

set_shape <- function(x, setter, value, about) {
  changed <- as_input_error(setter(stand_in(x), to_host(value)), about)
  with_attributes(x, c(attributes(changed), other_attributes(x)))
}

#' @export
length.gpu_array <- function(x) {
  if (x@length <= .Machine$integer.max) as.integer(x@length) else x@length
}

#' @export
dim.gpu_array <- function(x) {
  x@attributes[["dim"]]
}

#' @export
dimnames.gpu_array <- function(x) {
  x@attributes[["dimnames"]]
}

#' @export
names.gpu_array <- function(x) {
  if (length(dim(x)) == 1) dimnames(x)[[1]] else shape_of(x)[["names"]]
}

#' @export
`dim<-.gpu_array` <- function(x, value) {
  set_shape(x, `dim<-`, value, "`dim<-`")
}

#' @export
`dimnames<-.gpu_array` <- function(x, value) {
  set_shape(x, `dimnames<-`, value, "`dimnames<-`")
}

#' @export
`names<-.gpu_array` <- function(x, value) {
  set_shape(x, `names<-`, value, "`names<-`")
}

#' @export
`length<-.gpu_array` <- function(x, value) {
  if (!is_one_number(value) || value < 0) stop_must_be("length", "one number, at least 0", value)
  length <- trunc(value)
  if (length == x@length) x else with_names(stretched(x, length), stretched_names(x, length))
}

stretched <- function(x, length) {
  cpp_take(x, counter(x, length))
}

stretched_names <- function(x, length) {
  if (!is.null(names(x))) c(names(x), character(max(0, length - x@length)))[seq_len(length)]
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
  x@type %in% c("double", "float", "integer")
}
