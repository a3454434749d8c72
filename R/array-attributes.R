shape_names <- c("dim", "dimnames", "names")

shape_of <- function(x) {
  if (is.atomic(x) || is_gpu_array(x)) cpp_shape(x) else only_shape(attributes(x))
}

only_shape <- function(all) {
  shape <- list()
  for (name in shape_names) shape[[name]] <- all[[name]]
  shape
}

# Those that the plain vector would have.
all_attributes <- function(x) {
  if (isS4(x) && .Call(`_gpubase_cpp_is_plain`, x)) {
    return(.Call(`_gpubase_cpp_shape`, x))
  }
  all <- attributes(x)
  classes <- all[["class"]]
  if (!any(classes %in% array_classes)) {
    return(all)
  }
  if (classes[[1]] == "gpu_array") {
    return(upgraded_attributes(all))
  }
  classes <- c(classes[!classes %in% hidden_classes], if (any(classes == "gpu_dist")) "dist")
  all[["class"]] <- if (length(classes) > 0) classes
  all
}

other_attributes <- function(x) {
  all <- all_attributes(x)
  all[!names(all) %in% shape_names]
}

# Replaces all the attributes. One that is NULL is left out. With a class other than "dist", the
# result is an object of that class and no array.
with_attributes <- function(x, all) {
  .Call(`_gpubase_cpp_with_attributes`, x, all)
}

# The same array, on its device and with the class that fits it.
relabelled <- function(x) {
  with_attributes(x, all_attributes(x))
}

with_names <- function(x, names) {
  .Call(`_gpubase_cpp_with_attributes`, x, if (!is.null(names)) list(names = names))
}

check_dims <- function(extents) {
  if (any(extents > .Machine$integer.max)) {
    stop_input("The result would be ", format_dims(extents), ", and an extent is at most 2^31 - 1.")
  }
  if (prod(extents) > 2^52) stop_input("The result would be ", format_dims(extents), ": too large.")
}

with_dims <- function(x, extents, labels = NULL) {
  has_labels <- !is.null(labels) && any(lengths(labels) > 0)
  result <- if (!has_labels) .Call(`_gpubase_cpp_as_matrix`, x, extents)
  if (!is.null(result)) {
    return(result)
  }
  check_dims(extents)
  storage.mode(extents) <- "integer"
  with_attributes(x, c(list(dim = extents), if (has_labels) list(dimnames = labels)))
}

# The positions of x in its shape. R stores no element of this, whatever the length, so base R's own
# code can check a setter's value or work out an index.
stand_in <- function(x) {
  `attributes<-`(seq_len(cpp_length(x)), shape_of(x))
}

set_shape <- function(x, setter, value, about) {
  if (!is_gpu_array(x)) {
    return(by_base_r(setter, x, value))
  }
  value <- if (is.list(value)) lapply(value, to_host) else to_host(value)
  changed <- as_input_error(setter(stand_in(x), value), about)
  with_attributes(x, c(attributes(changed), other_attributes(x)))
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
  if (!is_gpu_array(x) || !is_one_number(value) || value < 0) {
    return(by_base_r(`length<-`, x, value))
  }
  length <- trunc(value[[1]])
  if (length == cpp_length(x)) {
    relabelled(x)
  } else {
    with_names(stretched(x, length), stretched_names(x, length))
  }
}

stretched <- function(x, length) {
  cpp_take(x, counter(x, length))
}

stretched_names <- function(x, length) {
  if (!is.null(names(x))) c(names(x), character(max(0, length - cpp_length(x))))[seq_len(length)]
}
