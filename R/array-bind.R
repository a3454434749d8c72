#' @export
cbind.gpu_array <- function(..., deparse.level = 1) {
  level <- given_level(deparse.level, parent.frame())
  result <- .Call(`_gpubase_cpp_cbind_if_plain`, list(...), substitute(list(...)), level)
  if (!is.null(result)) {
    return(result)
  }
  labels <- argument_labels(substitute(list(...)), level)
  if (!are_operands(list(...))) {
    return(bind_by_base_r(cbind, list(...), labels, substitute(list(...))))
  }
  bind_columns(list(...), labels, "rows")
}

#' @export
rbind.gpu_array <- function(..., deparse.level = 1) {
  level <- given_level(deparse.level, parent.frame())
  code <- substitute(list(...))
  if (!are_operands(list(...))) {
    return(bind_by_base_r(rbind, list(...), argument_labels(code, level), code))
  }
  columns <- lapply(list(...), function(x) if (is_matrix(x)) t(x) else x)
  t(.Call(`_gpubase_cpp_cbind_if_plain`, columns, code, level) %||%
    bind_columns(columns, argument_labels(code, level), "columns"))
}

bind_by_base_r <- function(bind, parts, labels, call) {
  is_vector <- vapply(parts, function(x) length(dim(x)) != 2, NA)
  # The methods for series name every part after its code.
  series <- c(if (identical(bind, cbind)) "ts", "zoo")
  names(parts) <- if (any(vapply(parts, inherits, NA, series))) {
    argument_labels(call, 2)
  } else {
    replace(names(parts) %||% character(length(parts)), is_vector, labels[is_vector])
  }
  do.call(by_base_r, c(list(bind), parts), quote = TRUE)
}

# Some versions of R do not pass it on to the method.
given_level <- function(level, generic_frame) {
  generic_frame[["deparse.level"]] %||% level
}

argument_labels <- function(call, level) {
  arguments <- as.list(call)[-1]
  labels <- names(arguments) %||% character(length(arguments))
  is_shown <- !nzchar(labels) & (level == 2 | level == 1 & vapply(arguments, is.name, NA))
  replace(labels, is_shown, vapply(arguments[is_shown], deparse1, ""))
}

bind_columns <- function(parts, labels, unit) {
  parts <- unname(as_operands(parts))
  like <- first_array(parts)
  is_block <- vapply(parts, is_matrix, NA)
  heights <- vapply(parts, function(x) as.double(if (is_matrix(x)) nrow(x) else length(x)), 0)
  rows <- if (any(is_block)) heights[is_block][[1]] else max(heights)
  misfits <- which(is_block & heights != rows)
  if (length(misfits) > 0) {
    stop_input("number of ", unit, " of matrices must match (see arg ", misfits[[1]], ")")
  }
  for (k in utils::head(which(heights > 0 & (heights > rows | rows %% heights != 0)), 1)) {
    warn_gpubase(
      "input", "number of ", unit, " of result is not a multiple of vector length (arg ", k, ")"
    )
  }
  # An empty vector is a column only among other empty ones.
  widths <- vapply(parts, function(x) if (is_matrix(x)) ncol(x) else 1L, 0L) *
    (is_block | heights > 0 | all(heights == 0))
  columns <- Map(parts, widths, f = function(x, width) {
    if (is_matrix(x)) x else bound_vector(x, rows * width, like)
  })
  labels <- list(bound_row_names(parts, is_block, rows), bound_column_names(parts, labels, widths))
  with_dims(cpp_concatenate(c(columns, like[0])), c(rows, sum(widths)), labels)
}

# One R number leaves floats floats.
bound_vector <- function(x, length, like) {
  is_number <- length(x) == 1 && !is_gpu_array(x)
  type <- if (is_number && is.double(x) && element_type(like) == "float") {
    "float"
  } else {
    element_type(x)
  }
  recycled(on_device(x, like, type), length)
}

bound_row_names <- function(parts, is_block, rows) {
  offered <- lapply(parts, function(x) if (is_matrix(x)) rownames(x) else names(x))
  counts <- lengths(offered)
  # In base R, a named vector that is too long cancels the names of the other vectors.
  if (rows > 0 && (max(counts) == rows || any(counts[is_block] > 0))) {
    offered[[match(rows, counts)]]
  }
}

bound_column_names <- function(parts, labels, widths) {
  given <- Map(parts, labels, widths, f = function(x, label, width) {
    if (is_matrix(x)) colnames(x) else if (nzchar(label)) rep(label, width)
  })
  if (any(lengths(given) > 0)) {
    unlist(
      Map(function(names, width) names %||% character(width), given, widths), use.names = FALSE
    )
  }
}
