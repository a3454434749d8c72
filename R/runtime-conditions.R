gpubase_condition <- function(kind, type, ...) {
  structure(
    list(message = paste0(...), call = NULL),
    class = c(paste0("gpubase_", kind, "_", type), paste0("gpubase_", type), type, "condition")
  )
}

stop_gpubase <- function(kind, ...) {
  stop(gpubase_condition(kind, "error", ...))
}

stop_input <- function(...) {
  stop_gpubase("input", ...)
}

warn_gpubase <- function(kind, ...) {
  warning(gpubase_condition(kind, "warning", ...))
}

# Gives an error from base R's own checks our class, and says what it was about.
as_input_error <- function(expr, about) {
  withCallingHandlers(expr, error = function(error) {
    if (!inherits(error, "gpubase_error")) stop_input(about, ": ", conditionMessage(error))
  })
}

name_list <- function(names, most = 8) {
  shown <- toString(paste0("`", names[seq_len(min(most, length(names)))], "`"))
  if (length(names) > most) paste(shown, "and", length(names) - most, "more") else shown
}

whole_number <- function(x) {
  format(x, big.mark = ",", scientific = FALSE, trim = TRUE)
}

describe_value <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is_gpu_array(x)) {
    paste("a", x@type, "gpu_array")
  } else if (is.object(x)) {
    paste("an object of class", class(x)[[1]])
  } else if (is.atomic(x) && length(x) == 1) {
    deparse1(as.vector(x))
  } else if (is.atomic(x)) {
    paste(if (is.integer(x)) "an" else "a", typeof(x), "vector of length", whole_number(length(x)))
  } else {
    paste("a", mode(x))
  }
}

stop_must_be <- function(name, wanted, x) {
  stop_input("`", name, "` must be ", wanted, ", not ", describe_value(x), ".")
}
