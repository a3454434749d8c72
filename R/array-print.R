#' @export
print.gpu_array <- function(x, ...) {
  parts <- cpp_complex_parts(x)
  if (!is_gpu_array(x) && is.null(parts)) {
    return(invisible(print(to_host(x), ...)))
  }
  shape <- paste(whole_number(dim(x) %||% length(x)), collapse = " x ")
  type <- c(element_type(parts[[1]] %||% x), if (is.complex(x)) "complex")
  cat("<gpu_array:", shape, type, "on", paste0(cpp_array_device(x), ">\n"))
  most_shown <- 100
  shown <- if (length(x) <= most_shown) {
    x
  } else if (is_matrix(x)) {
    x[seq_len(min(nrow(x), 10)), seq_len(min(ncol(x), 10)), drop = FALSE]
  } else {
    x[1:10]
  }
  print(to_host(shown), ...)
  if (length(shown) < length(x)) cat("... and", whole_number(length(x) - length(shown)), "more\n")
  invisible(x)
}

#' @importFrom utils str
#' @export
str.gpu_array <- function(object, ...) {
  if (!is_gpu_array(object)) {
    return(str(to_host(object), ...))
  }
  extents <- format(dim(object) %||% length(object), scientific = FALSE, trim = TRUE)
  ranges <- toString(ifelse(extents == "0", extents, paste0("1:", extents)))
  values <- fetch_values(object, 0, min(length(object), 5))
  cat(
    paste0(
      " gpu_array ", element_type(object), " [", ranges, "] on ", cpp_array_device(object), ":"
    ),
    vapply(values, format, "", digits = 3), if (length(values) < length(object)) "...",
    fill = 10000
  )
}
