# The beta family for proportions, and Student's t for numbers with outliers.

beta_kind <- list(
  links = c("logit", "probit", "cloglog", "loglog", "cauchit"), formulas = c(phi = ~1),
  response = function(y, is_used, shape) {
    wanted <- "proportions strictly between 0 and 1"
    list(columns = list(y = checked_numbers(y, is_used, wanted, function(y) y > 0 & y < 1)))
  },
  define = function(family, shape) {
    errors <- errors_of(family$link)
    first <- function(mu, phi) exp(errors$below(mu) + phi)
    second <- function(mu, phi) exp(errors$above(mu) + phi)
    list(
      parts = list(mu = new_part(), phi = new_part("own", prefix = "phi_", follows_start = TRUE)),
      density = function(y, mu, phi) dbeta(y, first(mu, phi), second(mu, phi), log = TRUE),
      outcomes = list(
        response = new_outcome(function(y, mu, phi) exp(errors$below(mu))),
        phi = new_outcome(function(y, mu, phi) exp(phi)),
        variance = new_outcome(function(y, mu, phi) {
          exp(errors$below(mu) + errors$above(mu)) / (1 + exp(phi))
        })
      ),
      guess = function(y) errors$quantile(pmin(pmax(y, 1e-3), 1 - 1e-3)),
      starts = function(model, spread) {
        mean <- average(model$y, model)
        list(phi = log(mean * (1 - mean) / max(average((model$y - mean)^2, model), 1e-12)))
      },
      random = function(mu, phi) rbeta(length(mu), first(mu, phi), second(mu, phi))
    )
  }
)

student_kind <- list(
  links = c("identity", "log"), formulas = c(sigma = ~1),
  options = list(df = function(df) {
    if (!is.null(df) && !(is_one_number(df) && df > 0 && df < Inf)) {
      stop_must_be("df", "a finite, positive number", df)
    }
    df
  }),
  response = function(y, is_used, shape) {
    list(columns = list(y = checked_numbers(y, is_used, "finite numbers", is.finite)))
  },
  define = function(family, shape) {
    known <- family$options$df
    is_log <- family$link == "log"
    centre <- if (is_log) exp else identity
    freedom <- function(df) known %||% exp(df)
    list(
      parts = c(
        list(
          mu = new_part(has_units = !is_log, follows_start = TRUE),
          sigma = new_part("own", prefix = "sigma_", follows_start = TRUE)
        ),
        if (is.null(known)) list(df = freedom_part())
      ),
      density = function(y, mu, sigma, df) {
        half <- freedom(df) / 2
        squares <- ((y - centre(mu)) * exp(-sigma))^2
        log_rising(0.5, half) - log(2 * pi) / 2 - sigma - (half + 0.5) * log1p(squares / (2 * half))
      },
      outcomes = list(
        response = new_outcome(function(y, mu, ...) centre(mu)),
        sigma = new_outcome(function(y, sigma, ...) exp(sigma)),
        variance = new_outcome(function(y, mu, sigma, df) {
          exp(2 * sigma) / pmax(1 - 2 / freedom(df), 0)
        })
      ),
      guess = function(y) if (is_log) log(pmax(y, 0.1 * mean(abs(y), na.rm = TRUE))) else y,
      starts = function(model, spread) {
        list(sigma = log(spread * if (is_log) average(abs(model$y), model) else 1), df = log(8))
      },
      random = function(mu, sigma, df) centre(mu) + exp(sigma) * rt(length(mu), freedom(df)),
      has_local_maxima = TRUE
    )
  }
)

freedom_part <- function() {
  new_part(
    "own", lone = "Log(df)", most = log(1e9), follows_start = TRUE,
    beyond = "The tails are no heavier than a normal distribution's, so try `gaussian`."
  )
}
