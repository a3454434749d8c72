# A model on its devices, checked, with a handle that must be released. Rows that do not fit there
# pass through for each step, unless they must stay.
upload_model <- function(model, device, demands = fit_demands(list(precision = "auto"))) {
  original <- model
  if (is.null(model$likelihood$codes)) model <- working_model(model, NULL)
  data <- if (is_sparse(model$x)) {
    sparse_data(model, device)
  } else {
    dense_data(model, device, demands)
  }
  if (!is.null(data$unusable)) stop_unusable(data, model)
  if (data$weight == 0) {
    release_model(data)
    stop_input("No row has a positive weight: check `weights` and the response.")
  }
  # Each step of such a family uploads rows of its own, and needs the room.
  if (is.null(original$likelihood$codes)) release_model(data)
  data$intercept <- if (model$has_intercept) data$ones else 0L
  data$names <- coefficient_names(model$x, data)
  data$is_binary <- is.null(model$weights) && data$saturated == 0 &&
    distribution_of(model$likelihood)$is_proportion
  c(data, list(model = original, asked_device = device))
}

# The CPU stands in for a device without doubles.
device_for_doubles <- function(device) {
  if (cpp_has_doubles(device)) device else "cpu"
}

dense_data <- function(model, device, demands) {
  source <- model$ask %||% list(core_inputs(model))
  if (is.null(model$ask) && length(device) <= 1) {
    device <- cpp_model_device(
      source, model$likelihood$codes, device, demands$points, demands$passes,
      demands$precision == "double"
    )
  }
  data <- cpp_model_data(
    source, model$add_intercept, core_family(model$likelihood), device, demands$must_stay,
    demands$precision
  )
  c(data, list(device = model$devices %||% device))
}

sparse_data <- function(model, device) {
  if (length(device) > 1) stop_input("A sparse design is fitted on one device, not on several.")
  x <- model$x
  vectors <- list(model$y, model$weights, model$offset)
  home <- if (is_gpu_sparse(x)) cpp_sparse_device(x) else cpp_choose_device(device, vectors)
  if (device_for_doubles(home) != home) {
    home <- device <- device_for_doubles(home)
    vectors <- lapply(vectors, to_host)
    if (is_gpu_sparse(x)) x <- gpu_sparse(x, "double", home)
  }
  if (!is_gpu_sparse(x)) {
    x <- upload_sparse(x, "x", "double", home)
    on.exit(cpp_sparse_release(x))
  }
  c(
    cpp_model_sparse_data(x, vectors, model$add_intercept, core_family(model$likelihood), device),
    list(device = cpp_sparse_device(x))
  )
}

core_family <- function(likelihood) {
  c(likelihood$codes, shared_count = as.integer(estimates_theta(likelihood)))
}

core_inputs <- function(model) {
  list(model$x, model$y, model$weights, model$offset, model$rows, NCOL(model$x))
}

release_model <- function(data) {
  cpp_model_release(data$handle)
}

column_names <- function(x) {
  if (is_design(x)) {
    return(.subset2(x, "labels")[[2]])
  }
  extents <- dim(x)
  if (length(extents) != 2) {
    return("x")
  }
  names <- dimnames(x)[[2]] %||% character(extents[[2]])
  blanks <- seq_along(names)[is.na(names) | names == ""]
  replace(names, blanks, paste0("x", blanks))
}

coefficient_names <- function(x, data) {
  names <- column_names(x)
  if (data$added_intercept) {
    names <- c("(Intercept)", names)
  } else if (data$intercept > 0 && !names[[data$intercept]] %in% dimnames(x)[[2]]) {
    names[[data$intercept]] <- "(Intercept)"
  }
  names
}

stop_unusable <- function(bad, model) {
  frame <- model$frame
  row <- if (is.null(frame)) whole_number(bad$row) else row.names(frame)[[bad$row]]
  rule <- switch(bad$unusable,
    y = describe_range(model$likelihood),
    weights = "`weights` must be finite and not negative",
    offset = "`offset` must be finite",
    x = paste0(
      "Column `", column_names(model$x)[[bad$column]], "` of ",
      if (is.null(frame)) "`x`" else "the model matrix", " must be finite"
    )
  )
  subject <- if (bad$unusable == "y") " of the response `y`"
  stop_input(rule, ", but row ", row, subject, " is ", format(bad$value), ".")
}

warn_fractional <- function(model, data = NULL, method = "mle") {
  if (model$likelihood$family$family != "binomial" || is.null(model$likelihood$codes)) {
    return(invisible())
  }
  if (!is.null(model$trials)) {
    counts <- c(model$trials, model$y * model$trials)
    if (any(abs(counts - round(counts)) > 1e-3)) {
      warn_gpubase("input", "non-integer counts in a binomial glm!")
    }
  } else if (data$fractional_successes > 0 && (method == "mle" || data$saturated != 0)) {
    warn_gpubase("input", "non-integer #successes in a binomial glm!")
  }
}

# As with_data(), for work in doubles, where the CPU stands in for a card without them.
with_double_data <- function(model, device, use) {
  named <- device %||% cpp_default_device()
  if (named != "auto" && !cpp_has_doubles(named)) device <- "cpu"
  with_data(model, device, use, fit_demands(list(precision = "double")))
}

# Calls use(data) on the model, uploaded.
with_data <- function(model, device, use, ...) {
  data <- upload_model(model, device, ...)
  on.exit(release_model(data))
  use(data)
}
