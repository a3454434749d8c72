#' The negative binomial family, with theta estimated
#'
#' A family for [gpu_glm()] and [gpu_glm_fit()], for counts whose variance is `mu + mu^2 / theta`.
#' The fit estimates `theta` by maximum likelihood, as `MASS::glm.nb()` does. For a known `theta`,
#' use `MASS::negative.binomial()`.
#'
#' The fit also has the class `negbin`, and the elements `theta`, `SE.theta` and `twologlik`. Its
#' dispersion is 1. As for `glm.nb()`, `anova()` of one fit, `drop1()`, `add1()` and `confint()`
#' hold `theta` at its estimate, and so does the bootstrap.
#'
#' @param link `"log"`, `"sqrt"` or `"identity"`.
#' @return A [family] object.
#' @export
#' @examples
#' fit <- gpu_glm(breaks ~ wool + tension, gpu_negbin(), warpbreaks)
#' c(fit$theta, fit$SE.theta)
gpu_negbin <- function(link = "log") {
  given <- substitute(link)
  links <- c("log", "sqrt", "identity")
  if (is.name(given) && as.character(given) %in% links) link <- as.character(given)
  family <- negbin_family(1, check_choice(link, "link", links))
  family$family <- "Negative Binomial"
  family
}

negbin_family <- function(theta, link) {
  force(theta)
  structure(class = "family", c(
    list(family = paste0("Negative Binomial(", round(theta, 4), ")"), link = link),
    make.link(link)[c("linkfun", "linkinv", "mu.eta", "valideta")],
    list(
      variance = function(mu) mu + mu^2 / theta,
      validmu = function(mu) all(mu > 0),
      dev.resids = function(y, mu, wt) {
        2 * wt * (y * log(pmax(y, y == 0) / mu) - (y + theta) * log1p((y - mu) / (mu + theta)))
      },
      aic = function(y, n, mu, wt, dev) -2 * sum(wt * dnbinom(y, theta, mu = mu, log = TRUE)),
      initialize = expression({
        n <- rep(1, nobs)
        mustart <- y + 0.1
      }),
      simulate = function(object, nsim) {
        rnbinom(nsim * length(fitted(object)), theta, mu = fitted(object))
      },
      dispersion = 1, estimates_theta = TRUE
    )
  ))
}

with_theta <- function(likelihood, theta) {
  list(
    family = negbin_family(theta, likelihood$family$link),
    codes = replace(likelihood$codes, "theta", theta)
  )
}

# Maximises the profile likelihood of log(theta), for counts with this `mean`. maximise(theta, near)
# gives a list with the `sums` of block_theta_sums() at the best coefficients, and `near` is an
# earlier one. The result is the last of those, with `theta` and `SE.theta`. The coefficients are
# orthogonal to theta, so the curvature with them held is nearly the profile's.
profile_theta <- function(mean, maximise) {
  largest <- 1e6 * max(1, mean)
  profile_at <- function(point, near) {
    theta <- exp(point)
    found <- maximise(theta, near)
    score <- found$sums[["score"]]
    bend <- theta * found$sums[["information"]] - score
    step <- if (bend > 0) max(-2, min(2, score / bend)) else sign(score)
    c(found, list(
      point = point, slope = theta * score, step = step,
      is_last = abs(step) < 1e-8 * max(1, (theta / 1e3)^2) || theta > largest
    ))
  }
  last <- ascend_line(profile_at(0, NULL), profile_at, 100)
  theta <- exp(last$point)
  if (!last$is_last || theta > largest) {
    warn_gpubase(
      "convergence", "The estimate of `theta` did not converge, and has reached ", signif(theta, 3),
      if (theta > 1) ". The counts may vary no more than a Poisson model's, so try that", "."
    )
  }
  c(last, list(theta = theta, SE.theta = 1 / sqrt(max(last$sums[["information"]], 0))))
}

# It leaves `data` with that theta.
estimate_theta <- function(data, control, start) {
  found <- profile_theta(data$successes / data$weight, function(theta, near) {
    cpp_model_set_theta(data$handle, theta)
    data$model$likelihood <- with_theta(data$model$likelihood, theta)
    maximum <- find_maximum(
      data, control, near$fixed %||% NA, near$coefficients %||% start, is_near = !is.null(near)
    )
    list(
      sums = Reduce(`+`, each_part(data$model, "theta_sums", estimate_at(data, maximum))),
      coefficients = maximum$coefficients,
      fixed = replace(0 * maximum$coefficients, maximum$estimated, NA)
    )
  })
  cpp_model_set_theta(data$handle, found$theta)
  found[c("theta", "SE.theta")]
}

theta_sums <- function(model, estimate) {
  Reduce(`+`, each_block(model, estimate, \(block) block_theta_sums(block, estimate$likelihood)))
}

block_theta_sums <- function(block, likelihood) {
  theta <- likelihood$codes$theta
  y <- block$y
  mean <- row_quantity(likelihood, "mean", block$eta)
  share <- (mean - y) / (mean + theta)
  score <- digamma(y + theta) - digamma(theta) - log1p(mean / theta) + share
  bend <- trigamma(theta) - trigamma(y + theta) - mean / (theta * (mean + theta)) +
    share / (mean + theta)
  c(score = sum(weighted(block, score)), information = sum(weighted(block, bend)))
}
