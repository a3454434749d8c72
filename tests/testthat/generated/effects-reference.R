# Effects from base R alone: the predictions of a glm() for changed data, and a numerical delta
# method.

# The model matrix and offset at some `rows` of `data`, where column `name` has other `values`.
design_at <- function(model, data, rows, name, values) {
  terms <- delete.response(terms(model))
  frame_of <- function(data) {
    suppressWarnings(model.frame(terms, data, na.action = na.pass))[rows, , drop = FALSE]
  }
  # The rows as observed follow the changed ones, so that factor() finds all its levels.
  both <- data[rep(seq_along(values), 2), ]
  both[[name]][seq_along(values)] <- values
  variables <- as.list(attr(terms, "variables"))[-1]
  is_changed <- vapply(variables, function(expr) name %in% all.vars(expr), NA)
  frame <- frame_of(data)
  frame[is_changed] <- frame_of(both)[is_changed]
  for (own in names(model$xlevels)) {
    frame[[own]] <- factor(as.character(frame[[own]]), model$xlevels[[own]])
  }
  offsets <- cbind(numeric(length(rows)), model.offset(frame), eval(model$call$offset, both)[rows])
  list(x = model.matrix(terms, frame, model$contrasts), offset = rowSums(offsets))
}

# The values of the variable that a contrast such as "b - a" or "[3, 5] / [1, 2]" compares.
compared_values <- function(x, contrast, step) {
  if (contrast == "dY/dX") {
    return(list(x + step, x - step))
  }
  if (contrast == "+1") {
    return(list(x + 1, x))
  }
  lapply(strsplit(contrast, " [-/] ")[[1]], function(label) {
    at <- match(label, as.character(x))
    if (startsWith(label, "[")) {
      ends <- strsplit(gsub("[][]", "", label), ", ")[[1]]
      ends <- as.numeric(if (inherits(x, "Date")) as.Date(ends) else sub(" .*", "", ends))
      at <- which.min(abs(as.numeric(x) - mean(ends)))
    }
    x[rep(at, length(x))]
  })
}

reference_effect <- function(model, data, rows, weights, name, contrast, is_ratio) {
  x <- data[[name]]
  step <- if (contrast == "dY/dX") 1e-5 * sd(as.numeric(x), na.rm = TRUE)
  designs <- lapply(compared_values(x, contrast, step), function(values) {
    design_at(model, data, rows, name, values)
  })
  effect <- function(coefficients) {
    means <- lapply(designs, function(design) {
      model$family$linkinv(drop(design$x %*% coefficients) + design$offset)
    })
    if (is_ratio) {
      return(sum(weights * means[[1]]) / sum(weights * means[[2]]))
    }
    weighted.mean(means[[1]] - means[[2]], weights) / if (is.null(step)) 1 else 2 * step
  }
  # Along the columns of a root of the covariance, each step is the same share of an error.
  root <- t(chol(model$covariance))
  slopes <- apply(root / 1000, 2, function(h) effect(coef(model) + h) - effect(coef(model) - h))
  c(effect(coef(model)), sqrt(sum((500 * slopes)^2)))
}
