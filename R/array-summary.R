# Each device array is reduced to a few R values with the same summary. Base R then combines the
# arguments, and so decides the type and the warnings.
#' @export
Summary.gpu_array <- function(..., na.rm = FALSE) {
  result <- .Call(`_gpubase_cpp_summarise_one`, .Generic, list(...), na.rm)
  if (is.null(result)) summary_of_parts(.Generic, ..., na.rm = na.rm) else result
}

summary_of_parts <- function(.name, ..., na.rm = FALSE) {
  parts <- list(...)
  is_usual <- .Call(`_gpubase_cpp_are_plain`, parts) ||
    all(vapply(Filter(is.object, parts), is_numbers, NA), !vapply(parts, is.raw, NA))
  if (!is_flag(na.rm) || !is_usual) {
    return(by_base_r(baseenv()[[.name]], ..., na.rm = na.rm))
  }
  if (!is.null(parts[["finite"]])) parts[["finite"]] <- to_host(parts[["finite"]])
  only_finite <- .name == "range" && isTRUE(parts[["finite"]])
  for (k in seq_along(parts)) {
    x <- parts[[k]]
    if (is.object(x)) parts[[k]] <- summary_values(.name, x, na.rm, only_finite)
  }
  do.call(.name, c(parts, na.rm = na.rm))
}

summary_values <- function(name, x, na.rm, only_finite) {
  # A NaN that arises on the way is no missing value, so it goes on as values that make it again.
  if (name == "sum") {
    total <- cpp_sum(x, na.rm, NULL)
    if (na.rm && is.nan(total)) total <- c(Inf, -Inf)
    return(if (is_whole(x) && !isTRUE(abs(total) >= 2^31)) as.integer(total) else total)
  }
  if (name == "prod") {
    factors <- if (na.rm) apply_op("ifelse", is.na(x), TRUE, x) else x
    product <- fetch_values(fold(as_type(factors, "double"), "product"))
    return(if (na.rm && is.nan(product)) c(Inf, 0) else product)
  }
  if (only_finite) x <- apply_op("ifelse", is.finite(x), x, NA)
  # The least and the greatest number would not show a zero between them.
  values <- cpp_extremes(if (name %in% c("any", "all")) as_type(x, "logical") else x)
  if (is_whole(x)) as.integer(values) else values
}

#' @export
mean.gpu_array <- function(x, trim = 0, na.rm = FALSE, ...) {
  result <- if (missing(trim)) .Call(`_gpubase_cpp_mean`, x, na.rm)
  if (!is.null(result)) {
    return(result)
  }
  is_usual <- all(is_gpu_array(x), is_numbers(x), is_flag(na.rm), is_one_number(trim))
  if (!is_usual || trim > 0 && !is_sortable(x)) {
    return(by_base_r(mean, x, trim, na.rm, ...))
  }
  if (trim > 0) trimmed_mean(x, trim, na.rm) else cpp_mean(x, as.vector(na.rm))
}

array_which <- function(x, arr.ind, uses_names) {
  if (element_type(x) != "logical") stop_input("argument to 'which' is not logical")
  if (!is_flag(arr.ind) || !is_flag(uses_names)) {
    return(by_base_r(base::which, x, arr.ind, uses_names))
  }
  result <- if (!arr.ind) .Call(`_gpubase_cpp_which_if_plain`, x)
  if (!is.null(result)) {
    return(result)
  }
  positions <- true_positions(x)
  if (arr.ind && !is.null(dim(x))) {
    return(array_indices(positions, x, uses_names))
  }
  names <- if (!is.null(names(x))) names(x)[fetch_values(positions) + 1]
  with_names(from_one(positions, cpp_length(x)), names)
}

# As arrayInd().
array_indices <- function(positions, x, uses_names) {
  extents <- dim(x)
  indices <- lapply(seq_along(extents), function(axis) {
    positions %/% prod(extents[seq_len(axis - 1)]) %% extents[[axis]]
  })
  labels <- dimnames(arrayInd(integer(), extents, dimnames(x), uses_names))
  if (uses_names && !is.null(rownames(x)) && length(positions) > 0) {
    labels[[1]] <- rownames(x)[fetch_values(indices[[1]]) + 1]
  }
  with_dims(
    cpp_concatenate(lapply(indices, from_one, 0)), c(length(positions), length(extents)), labels
  )
}

which_greatest <- function(x, sign) {
  if (!is_numbers(x)) {
    return(by_base_r(if (sign > 0) base::which.max else base::which.min, x))
  }
  position <- first_greatest(if (sign > 0) x else -x)
  if (position == 0) {
    return(integer())
  }
  setNames(if (position < 2^31) as.integer(position) else position, names(x)[position])
}
