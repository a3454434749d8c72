# The ordinal and the multinomial family. Their response is the number of a row's category.

category_response <- function(y, is_used, shape) {
  categories <- shape$categories %||% levels(y)[tabulate(y[is_used], nlevels(y)) > 0]
  if (is.null(shape)) {
    if (length(categories) < 2) stop_input("The response must have at least two categories.")
    warn_empty_categories(setdiff(levels(y), categories))
  }
  codes <- match(levels(y), categories)[y]
  if (anyNA(codes)) {
    codes[!is_used] <- 1L
    if (anyNA(codes)) stop_input("The response must be one of ", name_list(categories), ".")
  }
  list(columns = list(y = codes), shape = list(categories = categories))
}

warn_empty_categories <- function(empty) {
  if (length(empty) > 0) {
    warn_gpubase(
      "input", "No row has the category ", name_list(empty), ", so the model leaves it out."
    )
  }
}

# A category that a fold of the rows lacks still gets a share.
category_shares <- function(model) {
  count <- length(model$likelihood$shape$categories)
  counts <- if (is.null(model$weights)) {
    tabulate(model$y, count)
  } else {
    as.vector(rowsum(c(model$weights, numeric(count)), c(model$y, seq_len(count))))
  }
  proportions(replace(counts, counts == 0, min(counts[counts > 0]) / 2))
}

category_outcomes <- function(density, categories) {
  density <- followed(density)
  chances <- new_outcome(function(y, ...) exp(density(y, ...)), seq_along(categories), categories)
  list(response = chances, prob = chances, probs = chances, class = chances)
}

ordinal_kind <- list(
  links = c("logit", "probit", "cloglog", "loglog", "cauchit"), is_centred = TRUE,
  response = function(y, is_used, shape) {
    if (!is.factor(y)) stop_response("a factor whose levels are in order", y)
    category_response(y, is_used, shape)
  },
  define = function(family, shape) {
    errors <- errors_of(family$link)
    count <- length(shape$categories)
    density <- function(y, lower, upper, eta) {
      errors$between(ifelse(y == 1, -Inf, lower - eta), ifelse(y == count, Inf, upper - eta))
    }
    list(
      parts = list(cuts = cuts_part(shape$categories), eta = new_part()),
      density = density, outcomes = c(category_outcomes(density, shape$categories), list(
        cumulative = new_outcome(
          function(y, lower, upper, eta) exp(errors$below(upper - eta)), seq_len(count - 1),
          shape$categories[-count]
        )
      )),
      starts = function(model, spread) {
        list(cuts = errors$quantile(cumsum(category_shares(model))[-count]))
      },
      random = function(cuts, eta) {
        latent <- eta + errors$quantile(runif(length(eta)))
        Reduce(function(sum, cut) sum + (latent > cut), cuts, 1L)
      },
      intervals = "profile", marginal = "latent", counts_weights = TRUE
    )
  }
)

multinomial_kind <- list(
  links = "logit",
  response = function(y, is_used, shape) {
    if (is.character(y) || is.logical(y)) y <- as_variable(y)
    if (!is.factor(y)) stop_response("a factor or text", y)
    category_response(y, is_used, shape)
  },
  define = function(family, shape) {
    others <- shape$categories[-1]
    keys <- paste0("eta", seq_along(others))
    density <- function(y, ...) {
      chosen <- Map(function(eta, k) (y == k) * eta, list(...), seq_along(others) + 1)
      Reduce(`+`, chosen) - log_sum(0, ...)
    }
    list(
      parts = setNames(lapply(paste0(others, ":"), \(prefix) new_part(prefix = prefix)), keys),
      density = density, outcomes = category_outcomes(density, shape$categories),
      starts = function(model, spread) {
        shares <- category_shares(model)
        setNames(as.list(log(shares[-1] / shares[[1]])), keys)
      },
      random = function(...) {
        utilities <- cbind(0, ...)
        max.col(utilities - log(rexp(length(utilities))), "first")
      },
      link_labels = others, marginal = "prob", counts_weights = TRUE
    )
  }
)
