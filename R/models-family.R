# A likelihood is R's `family` object, with the `codes` of its row in the table of
# inst/kernels/models/families.cl. Without codes, the family's own functions do the work.

# In the order of family_codes.cl.
quantity_names <- c(
  "mean", "slope", "log_likelihood", "half_deviance", "score", "curvature", "theta_score",
  "first_score", "first_curvature"
)

family_codes <- function(distribution, link, power = 1, theta = 1) {
  list(
    distribution = match(distribution, names(glm_distributions)) - 1L,
    link = match(link, link_names) - 1L, power = power, theta = theta, typical = 1
  )
}

logistic <- list(family = binomial(), codes = family_codes("binomial", "logit"))
least_squares <- list(family = gaussian(), codes = family_codes("normal", "identity"))
poisson_codes <- family_codes("poisson", "log")

# A family that stats has yet to make cannot have been edited, so it needs no probing.
default_codes <- function(make) {
  # Ignoring source references would copy both bodies.
  is_same <- function(own) identical(make, own, ignore.srcref = FALSE)
  if (is_same(gaussian)) {
    least_squares$codes
  } else if (is_same(binomial)) {
    logistic$codes
  } else if (is_same(poisson)) {
    poisson_codes
  }
}

as_likelihood <- function(family, caller) {
  if (is_one_string(family)) {
    family <- as_input_error(get(family, caller, mode = "function"), "`family`")
  }
  if (is.function(family)) {
    codes <- default_codes(family)
    if (!is.null(codes)) {
      return(list(family = family(), codes = codes))
    }
    family <- as_input_error(family(), "`family`")
  }
  needed <- c("linkfun", "linkinv", "mu.eta", "variance", "dev.resids")
  # Each use of an element of a classed list looks for a method.
  parts <- if (is.list(family)) unclass(family)
  if (!is_one_string(parts[["family"]]) || !all(vapply(parts[needed], is.function, NA))) {
    stop_must_be("family", "a family, such as `poisson` or `binomial(\"probit\")`", family)
  }
  # The functions of a subclass, such as mgcv's extended families, take other arguments.
  if (!all(oldClass(family) == "family")) {
    stop_not_glm_family(family, "it has the class ", name_list(setdiff(class(family), "family")))
  }
  # What the variance needs besides the mean is for another fitter to estimate.
  defaults <- formals(parts$variance)[-1]
  unknown <- names(defaults)[as.character(defaults) %in% c("", "NULL") & names(defaults) != "..."]
  if (length(unknown) > 0) stop_not_glm_family(family, "its variance needs ", name_list(unknown))
  list(family = family, codes = or_null(if (keeps_response(family)) recognised_codes(parts)))
}

stop_not_glm_family <- function(family, ...) {
  stop_input(
    "`family` must be one that `glm()` can fit, and `", family$family, "` is not: ", ..., ".",
    if (grepl("^negative binomial|^nbinom2", tolower(family$family))) " Use `gpu_negbin()`."
  )
}

# Whether the family's own start leaves the response and the weights as they are.
keeps_response <- function(family) {
  y <- c(1, 0.25, 0.5)
  weights <- c(4, 8, 12)
  given <- initialised(family, y, weights, NULL, 3)
  identical(given$y, y) && identical(given$weights, weights)
}

# The names are those that glm.fit() promises to a family's own code.
initialised <- function(family, y, weights, offset, rows) {
  given <- list2env(envir = new.env(FALSE, environment(glm.fit)), list(
    y = y, weights = as.vector(weights) %||% rep(1, rows), offset = offset %||% numeric(rows),
    nobs = rows, family = family, start = NULL, etastart = NULL, mustart = NULL, n = NULL
  ))
  eval(family$initialize, given)
  given
}

# A fit minimises the deviance by steps that come from the variance, so the slope of the one must be
# a constant times (mean - y) / variance. Families that are made for other fitters often lack that.
check_deviance <- function(family, y, first_means) {
  rows <- unique(round(seq(1, length(y), length.out = 50)))
  y <- as.double(y[rows])
  means <- (as.double(first_means[rows]) + mean(first_means)) / 2
  deviance_at <- function(means) family$dev.resids(y, means, rep(1, length(y)))
  ratios <- suppressWarnings(as_input_error(about = "`family`", {
    slopes <- (deviance_at(means * (1 + 1e-6)) - deviance_at(means * (1 - 1e-6))) / (2e-6 * means)
    slopes * family$variance(means) / (means - y)
  }))
  ratios <- ratios[which(abs(means - y) > 0.01 * (abs(means) + abs(y)) & means != 0)]
  is_constant <- all(ratios > 0 & abs(ratios / ratios[1] - 1) < 0.01)
  if (!isTRUE(is_constant)) {
    stop_not_glm_family(family, "its deviance does not follow from its variance")
  }
}

# A family can be edited, so it is known by what its functions return, and not by its name.
recognised_codes <- function(family) {
  means <- c(0.003, 0.3, 0.62, 0.98, if (isTRUE(family$variance(7) > 0)) c(7, 4000))
  # A link may refuse the means that are outside its range.
  eta <- tryCatch(family$linkfun(means), error = function(error) {
    vapply(means, function(mean) or_null(family$linkfun(mean)) %||% NA, 0)
  })
  means <- means[is.finite(eta)]
  eta <- eta[is.finite(eta)]
  if (length(means) < 4) {
    return(NULL)
  }
  # MASS's deviance is wrong for a count between 0 and 1.
  y <- rev.default(means)
  if (max(means) > 1) y <- ceiling(y)
  slopes <- family$mu.eta(eta)
  theirs <- c(
    family$linkinv(eta), slopes, slopes^2 / family$variance(means),
    family$dev.resids(y, means, rep(2, length(y))) / 4
  )
  power <- log(eta[[2]] / eta[[3]]) / log(means[[2]] / means[[3]])
  power <- if (isTRUE(abs(power + 2) < 1e-12)) -2 else power
  theta <- 2^60 / (family$variance(2^30) - 2^30)
  variance_power <- signif(suppressWarnings(log2(family$variance(1024))) / 10, 14)
  cpp_matching_family(eta, y, theirs, power, theta, variance_power)
}

# These take two columns or a factor as their response.
is_binomial <- function(likelihood) {
  likelihood$family$family %in% c("binomial", "quasibinomial")
}

estimates_theta <- function(likelihood) {
  isTRUE(.subset2(likelihood$family, "estimates_theta"))
}

# NA if it is estimated.
fixed_dispersion <- function(likelihood) {
  family <- unclass(likelihood$family)
  is_one <- family$family %in% c("poisson", "binomial") || estimates_theta(likelihood)
  family[["dispersion"]] %||% if (is_one) 1 else NA
}

# One of `quantity_names` for rows of weight 1, from predictors on a device. `y` is recycled, and
# `thetas` may have one for each turn of it.
row_quantity <- function(likelihood, name, eta, y = NULL, thetas = NULL) {
  if (!is.null(likelihood$codes)) {
    return(cpp_row_quantity(likelihood$codes, match(name, quantity_names) - 1L, eta, y, thetas))
  }
  family <- likelihood$family
  values <- as_input_error(about = "`family`", {
    mean <- family$linkinv(eta)
    switch(name,
      mean = mean,
      slope = family$mu.eta(eta),
      half_deviance = family$dev.resids(y, mean, rep(1, length(y))) / 2,
      score = (y - mean) * family$mu.eta(eta) / family$variance(mean),
      curvature = family$mu.eta(eta)^2 / family$variance(mean)
    )
  })
  with_attributes(recycled(on_device(values, eta, "double"), length(eta)), shape_of(eta))
}

# As R's inverse links do, this stops short of the ends of the range.
fitted_means <- function(likelihood, eta) {
  mean <- row_quantity(likelihood, "mean", eta)
  link <- link_of(likelihood)
  if (link %in% c(probability_links, "log")) mean <- pmax(mean, .Machine$double.eps)
  if (link %in% probability_links) pmin(mean, 1 - .Machine$double.eps) else mean
}

describe_range <- function(likelihood) {
  paste("y values must be", distribution_of(likelihood)$range(likelihood$codes))
}
