# One case for each family of gpu_family(). `rows(b, d)` is each row's log-likelihood in plain R,
# and `mean(b, d)` its default prediction. The formula's right side is always x + g + offset(o).

family_data <- function(rows = 300) {
  d <- data.frame(
    x = rnorm(rows), z = runif(rows), g = gl(3, 1, rows, letters[1:3]), o = runif(rows, -0.2, 0.2),
    w = sample(1:3, rows, TRUE), id = sample(25, rows, TRUE)
  )
  eta <- 0.6 * d$x + 0.4 * (d$g == "b")
  d$rating <- cut(
    eta + rlogis(rows), c(-Inf, -1, 0, 1.5, Inf), c("p", "q", "r", "s"), ordered_result = TRUE
  )
  d$choice <- factor(d$rating, ordered = FALSE)
  d$count <- rnbinom(rows, 2, mu = exp(1 + eta)) * (runif(rows) > plogis(2 * d$z - 2))
  d$share <- rbeta(rows, 8 * plogis(eta), 8 * plogis(-eta))
  d$size <- 100 + 10 * eta + exp(1 + d$z) * rt(rows, 4)
  life <- exp(2 + eta) * rweibull(rows, 1.5)
  kind <- sample(c("none", "right", "left", "interval"), rows, TRUE, c(4, 2, 1, 2))
  d$from <- ifelse(kind == "left", NA, life * ifelse(kind == "none", 1, 0.7))
  d$to <- ifelse(kind == "right", NA, life * ifelse(kind == "none", 1, 1.4))
  d
}

slopes_at <- function(b, d) {
  b[[1]] * d$x + b[[2]] * (d$g == "b") + b[[3]] * (d$g == "c") + d$o
}

main_at <- function(b, d) {
  b[[1]] + slopes_at(b[2:4], d)
}

category_case <- function(response, family, chances) {
  list(
    response = response, family = family, mean = chances,
    rows = function(b, d) log(chances(b, d)[cbind(seq_len(nrow(d)), d$rating)])
  )
}

ordinal_case <- function(link, below) {
  category_case("rating", gpu_family("ordinal", link), function(b, d) {
    cumulative <- below(outer(-slopes_at(b[4:6], d), b[1:3], "+"))
    cbind(cumulative, 1) - cbind(0, cumulative)
  })
}

count_case <- function(name, link, chance) {
  counts <- function(y, b, d) {
    mean <- exp(main_at(b, d))
    if (length(b) > 6) dnbinom(y, exp(b[[7]]), mu = mean) else dpois(y, mean)
  }
  share <- function(b, d) {
    p <- chance(b[[5]] + b[[6]] * d$z)
    if (startsWith(name, "hurdle")) p / (1 - counts(0, b, d)) else 1 - p
  }
  list(
    response = "count", family = gpu_family(name, link, zero = ~z),
    mean = function(b, d) share(b, d) * exp(main_at(b, d)),
    rows = function(b, d) {
      log(ifelse(
        d$count == 0, 1 - share(b, d) * (1 - counts(0, b, d)), share(b, d) * counts(d$count, b, d)
      ))
    }
  )
}

lifetime_case <- function(name, density, below) {
  list(
    response = "survival::Surv(from, to, type = 'interval2')", family = gpu_family(name),
    mean = function(b, d) exp(main_at(b, d)),
    rows = function(b, d) {
      z <- function(time) (log(time) - main_at(b, d)) / exp(b[[5]])
      by_the_end <- replace(below(z(d$to)), is.na(d$to), 1)
      between <- by_the_end - replace(below(z(d$from)), is.na(d$from), 0)
      log(ifelse((d$from == d$to) %in% TRUE, density(z(d$to)) / exp(b[[5]]) / d$to, between))
    }
  )
}

student_case <- function(family, freedom) {
  list(response = "size", family = family, mean = main_at, rows = function(b, d) {
    sigma <- exp(b[[5]] + b[[6]] * d$z)
    log(dt((d$size - main_at(b, d)) / sigma, freedom(b)) / sigma)
  })
}

least_extreme <- function(z) 1 - exp(-exp(z))

further_family_cases <- function() {
  heavy_tails <- function(y, mu, sigma) dt((y - mu) / sigma, 4, log = TRUE) - log(sigma)
  list(
    ordinal = ordinal_case("logit", plogis), ordinal_probit = ordinal_case("probit", pnorm),
    ordinal_cloglog = ordinal_case("cloglog", least_extreme),
    ordinal_loglog = ordinal_case("loglog", function(z) exp(-exp(-z))),
    ordinal_cauchit = ordinal_case("cauchit", pcauchy),
    multinomial = category_case("choice", gpu_family("multinomial"), function(b, d) {
      odds <- exp(cbind(0, main_at(b[1:4], d), main_at(b[5:8], d), main_at(b[9:12], d)))
      odds / rowSums(odds)
    }),
    zero_inflated_poisson = count_case("zero_inflated_poisson", "probit", pnorm),
    zero_inflated_negbin = count_case("zero_inflated_negbin", "logit", plogis),
    hurdle_poisson = count_case("hurdle_poisson", "cloglog", least_extreme),
    hurdle_negbin = count_case("hurdle_negbin", "logit", plogis),
    beta = list(
      response = "share", family = gpu_family("beta", phi = ~z),
      mean = function(b, d) plogis(main_at(b, d)),
      rows = function(b, d) {
        phi <- exp(b[[5]] + b[[6]] * d$z)
        dbeta(d$share, plogis(main_at(b, d)) * phi, plogis(-main_at(b, d)) * phi, log = TRUE)
      }
    ),
    student = student_case(gpu_family("student", sigma = ~z), function(b) exp(b[[7]])),
    weibull = lifetime_case("weibull", function(z) exp(z - exp(z)), least_extreme),
    lognormal = lifetime_case("lognormal", dnorm, pnorm),
    loglogistic = lifetime_case("loglogistic", dlogis, plogis),
    own = student_case(
      gpu_family(
        as_users(heavy_tails), c(sigma = "log"), sigma = ~z,
        random = function(n, mu, sigma) mu + sigma * rt(n, 4)
      ),
      function(b) 4
    )
  )
}

# One of each kind.
main_family_cases <- function() {
  further_family_cases()[c(
    "ordinal", "multinomial", "zero_inflated_negbin", "hurdle_poisson", "beta", "student",
    "weibull", "own"
  )]
}

fit_case <- function(case, d, ...) {
  formula <- reformulate(c("x", "g", "offset(o)"), str2lang(case$response))
  do.call(gpu_glm, list(formula, case$family, quote(d), weights = quote(w), ...))
}

# As if a user's script had defined it.
as_users <- function(f) {
  `environment<-`(f, list2env(as.list(environment(f)), parent = globalenv()))
}

delta_errors <- function(f, fit) {
  gradients <- unname(differences_of(function(b) c(f(b)), coef(fit)))
  sqrt(rowSums(gradients * (gradients %*% vcov(fit))))
}

# What gpu_effects() gives for `x`, `g` and `z`, as a function of the coefficients.
effects_by_hand <- function(case, d, variables) {
  function(b) {
    mean_with <- function(...) {
      apply(cbind(case$mean(b, replace(d, names(list(...)), list(...)))), 2, weighted.mean, d$w)
    }
    c(rbind(
      (mean_with(x = d$x + 1e-4) - mean_with(x = d$x - 1e-4)) / 2e-4,
      mean_with(g = "b") - mean_with(g = "a"), mean_with(g = "c") - mean_with(g = "a"),
      if ("z" %in% variables) (mean_with(z = d$z + 1e-4) - mean_with(z = d$z - 1e-4)) / 2e-4
    ))
  }
}
