gpubase_condition <- function(kind, type, message, frame) {
  structure(
    list(message = message, call = users_call(frame)),
    class = c(paste0("gpubase_", kind, "_", type), paste0("gpubase_", type), type, "condition")
  )
}

# The C++ code calls this and warn_gpubase() as if from the top level, so both start from the frame
# before their own, and not from their parent.
stop_gpubase <- function(kind, ...) {
  frame <- sys.nframe() - 1
  stop(gpubase_condition(kind, "error", paste0(...), frame))
}

stop_input <- function(...) {
  stop_gpubase("input", ...)
}

warn_gpubase <- function(kind, ...) {
  frame <- sys.nframe() - 1
  warning(gpubase_condition(kind, "warning", paste0(...), frame))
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

thousands_mark <- function() {
  if (identical(getOption("OutDec"), ",")) "." else ","
}

whole_number <- function(x) {
  format(x, big.mark = thousands_mark(), scientific = FALSE, trim = TRUE)
}

describe_value <- function(x) {
  if (is.null(x)) {
    "NULL"
  } else if (is_gpu_array(x)) {
    paste("a", element_type(x), "gpu_array")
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

# The core's names for operations, where they are not R's.
operation_names <- c(
  integer = "as.integer", log_dnorm = "dnorm", plogis_quantile = "plogis", pnorm_quantile = "pnorm",
  dnbinom_mu = "dnbinom", pnbinom_mu = "pnbinom", qnbinom_mu = "qnbinom"
)

# The core calls this when it has computed the values, which may be long after the operation's call.
warn_about_values <- function(problem, operation) {
  if (operation %in% names(operation_names)) operation <- operation_names[[operation]]
  frame <- sys.nframe() - 1
  text <- paste0(problem, " in `", operation, if (grepl("^[a-z]", operation)) "()", "`.")
  warning(gpubase_condition("input", "warning", text, frame))
}

format_dims <- function(extents) {
  if (length(extents) == 1) {
    return(paste("a vector of", whole_number(extents)))
  }
  paste(whole_number(extents), collapse = " x ")
}
