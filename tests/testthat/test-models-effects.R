set.seed(1)
data <- transform(
  claims(), region = group, group = NULL, smokes = dose > 0.6, treated = as.integer(year > 2004)
)

# From predict() alone: the mean effect of each contrast, and its error by the delta method.
effects_by_prediction <- function(model, name, covariance = vcov(model)) {
  x <- data[[name]]
  at <- function(values) {
    rows <- data
    rows[[name]] <- values
    function(b) {
      mean(suppressWarnings(predict(replace(model, "coefficients", list(b)), rows, "response")))
    }
  }
  pairs <- if (is.double(x)) {
    list(list(at(x + 1e-4), at(x - 1e-4), 2e-4))
  } else {
    levels <- sort(unique(x))
    lapply(levels[-1], function(level) list(at(level), at(levels[[1]]), 1))
  }
  t(vapply(pairs, FUN.VALUE = numeric(2), function(pair) {
    effect <- function(b) (pair[[1]](b) - pair[[2]](b)) / pair[[3]]
    b <- coef(model)
    gradient <- apply(diag(1e-4, length(b)), 2, function(h) (effect(b + h) - effect(b - h)) / 2e-4)
    c(effect(b), sqrt(sum(gradient * covariance %*% gradient)))
  }))
}

effects_with <- function(fit, arguments) {
  do.call(function(...) gpu_effects(fit, ...), arguments)
}

# The effect in one row of a table, at the rows `own` of `all`, from the `average()` prediction.
effect_by_draw <- function(effect, all, own, average) {
  at <- function(values) average(replace(own, effect$term, list(values)))
  x <- own[[effect$term]]
  if (effect$contrast %in% c("dY/dX", "+1")) {
    return(if (effect$contrast == "+1") at(x + 1) / at(x) else (at(x + 1e-5) - at(x - 1e-5)) / 2e-5)
  }
  words <- strsplit(effect$contrast, " ")[[1]]
  levels <- all[[effect$term]][match(words[-2], all[[effect$term]])]
  match.fun(words[[2]])(at(levels[1]), at(levels[2]))
}

models <- list(
  list(count ~ age + region + smokes, poisson()),
  list(event ~ age * sex + treated:dose, binomial("probit")),
  list(size ~ splines::ns(age, 3) * region + log(dose + 1), Gamma()),
  list(count ~ age + I(age^2) + factor(w) + offset(age / 2), tweedie())
)

test_on_devices("effects are the mean changes of the prediction", {
  for (model in models) {
    fit <- gpu_glm(model[[1]], model[[2]], data)
    reference <- glm_like(fit)
    effects <- gpu_effects(fit)
    expect_setequal(effects$term, all.vars(model[[1]])[-1])
    expected <- do.call(
      rbind, lapply(unique(effects$term), effects_by_prediction, model = reference)
    )
    expect_within(effects$estimate, expected[, 1], 1e-4 * expected[, 2])
    expect_relative(effects$std.error, expected[, 2], 1e-4)
  }
})

test_on_devices("effects are weighted by the trials, as if each were a row", {
  counts <- data.frame(
    a = gl(2, 2), b = gl(2, 1, 4), s = c(200, 4, 260, 1), n = c(1000, 10, 1000, 10)
  )
  fit <- gpu_glm(cbind(s, n - s) ~ a * b, binomial, counts)
  changes <- c(260 / 1000 - 200 / 1000, 1 / 10 - 4 / 10)
  expect_equal(gpu_effects(fit, "a")$estimate, weighted.mean(changes, c(2000, 20)))
  expect_equal(gpu_effects(fit, "a", weights = FALSE)$estimate, mean(changes))
  singles <- counts[rep(1:4, counts$n), ]
  singles$y <- sequence(counts$n) <= singles$s
  expected <- gpu_effects(gpu_glm(y ~ a * b, binomial, singles))
  expect_equal(gpu_effects(fit), expected, tolerance = 1e-6)
  expect_equal(gpu_effects(fit, newdata = counts), expected, tolerance = 1e-6)
  expect_equal(gpu_effects(fit, weights = "n"), expected, tolerance = 1e-6)
  expect_input_error(gpu_effects(fit, newdata = counts[1:2]), "`weights = FALSE`")
})

test_on_devices("a row without weight may have no valid mean", {
  rows <- data.frame(x = c(1:6, 50), y = c(1, 1.2, 1.1, 1.5, 1.6, 2.2, 1), w = c(rep(1, 6), 0))
  fit <- gpu_glm(y ~ x, inverse.gaussian, rows[1:6, ], start = c(1, -0.01))
  expect_equal(gpu_effects(fit, newdata = rows, weights = "w"), gpu_effects(fit))
})

test_on_devices("a sparse fit and one from a matrix have the same effects", {
  x <- as.matrix(data[c("age", "treated")])
  fit <- gpu_glm(count ~ age + treated, poisson, data, weights = w)
  others <- list(
    gpu_glm_fit(x, data$count, poisson, weights = data$w),
    gpu_glm_fit(gpu_array(x), data$count, poisson, weights = data$w),
    gpu_glm_fit(Matrix::Matrix(x, sparse = TRUE), data$count, poisson, weights = data$w)
  )
  requests <- list(list(), list(by = "treated", comparison = "ratio"), list(by = data["region"]))
  for (other in others) {
    for (request in requests) {
      expect_equal(effects_with(other, request), effects_with(fit, request))
    }
    expect_equal(
      gpu_effects(other, newdata = x[1:9, ], weights = FALSE),
      gpu_effects(fit, newdata = data[1:9, ], weights = FALSE)
    )
  }
  dense <- gpu_glm(count ~ log(dose + 1) * region + smokes:age, poisson, data, precision = "double")
  for (request in c(requests, list(list(newdata = data[3, ])))) {
    expect_equal(effects_with(update(dense, sparse = TRUE), request), effects_with(dense, request))
  }
})

test_on_devices("cells and new rows are averaged in the same way in small blocks", {
  rows <- transform(claims(2e4), firm = firm %% 300)
  fit <- gpu_glm(count ~ splines::ns(age, 2) * group + dose, poisson, rows, weights = w)
  whole <- gpu_effects(fit, by = "firm")
  own <- whole[whole$firm == rows$firm[[1]], names(whole) != "firm"]
  expect_equal(
    gpu_effects(fit, newdata = rows[rows$firm == rows$firm[[1]], ]), own, ignore_attr = "row.names"
  )
  withr::local_options(gpubase.memory_limit = gpu_memory(empty = TRUE)[["in_use"]] + 4e6)
  expect_equal(gpu_effects(fit, by = ~firm), whole)
})

test_that("effects are those of marginaleffects", {
  skip_if_not_installed("marginaleffects")
  expect_agreement <- function(ours, theirs, keys = c("term", "contrast")) {
    theirs <- as.data.frame(theirs)
    theirs$contrast <- gsub("mean\\(|\\)", "", theirs$contrast)
    both <- merge(ours, theirs, keys)
    expect_identical(nrow(both), nrow(ours))
    expect_within(both$estimate.x, both$estimate.y, 1e-3 * both$std.error.x)
    expect_relative(both$std.error.x, both$std.error.y, 5e-3)
    expect_within(both$conf.low.x, both$conf.low.y, 2e-2 * both$std.error.x)
  }
  slopes <- marginaleffects::avg_slopes
  rows <- transform(data, w = w + 1)
  young <- subset(rows, age < median(age))
  for (model in models[1:3]) {
    fit <- gpu_glm(model[[1]], model[[2]], rows, weights = w)
    plain <- glm(model[[1]], model[[2]], rows, weights = w, start = coef(fit))
    expect_agreement(gpu_effects(fit), slopes(plain, newdata = rows, wts = "w"))
    expect_agreement(gpu_effects(fit, weights = FALSE), slopes(plain, newdata = rows))
    expect_agreement(
      gpu_effects(fit, by = "sex", newdata = young),
      slopes(plain, by = "sex", newdata = young, wts = "w"), c("term", "contrast", "sex")
    )
    expect_agreement(
      gpu_effects(fit, comparison = "ratio"),
      marginaleffects::avg_comparisons(plain, newdata = rows, comparison = "ratio", wts = "w")
    )
  }
})

test_that("the variables, the covariance and the level can be chosen", {
  fit <- gpu_glm(count ~ age + region, poisson, data)
  robust <- vcov(fit, type = "HC3")
  effects <- gpu_effects(fit, "region", robust, level = 0.9)
  expect_identical(effects$contrast, c("b - a", "c - a"))
  expect_relative(
    effects$std.error, effects_by_prediction(glm_like(fit), "region", robust)[, 2], 1e-4
  )
  expect_equal(effects$conf.low, effects$estimate + qnorm(0.05) * effects$std.error)
})

test_that("the cells of `by` are in order, keep their type, and need some weight", {
  rows <- transform(data, day = as.Date("2020-01-01") + rep_len(c(2, NA, 0, 1), nrow(data)))
  fit <- gpu_glm(count ~ age, poisson, rows)
  effects <- gpu_effects(fit, by = "day", weights = as.numeric(!rows$day %in% rows$day[[4]]))
  expect_named(
    effects, c("term", "contrast", "day", "estimate", "std.error", "conf.low", "conf.high")
  )
  expect_identical(effects$day, rows$day[c(3, 1, 2)])
  means <- tapply(fitted(fit), addNA(factor(rows$day)), mean)
  expect_equal(effects$estimate, as.vector(coef(fit)[["age"]] * means[-2]))
  expect_identical(gpu_effects(fit, by = list(term = rows$sex))$term.1, c("f", "m"))
})

test_that("`by` and `weights` may have the rows that the fit left out", {
  rows <- transform(data, age = replace(age, 2:3, NA))
  fit <- gpu_glm(count ~ age, poisson, rows)
  expect_identical(
    gpu_effects(fit, by = rows["sex"], weights = rows$w),
    gpu_effects(fit, by = rows[-(2:3), "sex", drop = FALSE], weights = "w")
  )
})

test_that("a wrong argument is named", {
  fit <- gpu_glm(count ~ age + region, poisson, data)
  expect_input_error(gpu_effects(fit, "dose"), "must name some of")
  expect_input_error(gpu_effects(fit, level = 2), "`level`")
  expect_input_error(gpu_effects(glm_like(fit)), "must be a fit")
  expect_input_error(gpu_effects(gpu_glm(count ~ 1, poisson, data)), "no variables")
  expect_input_error(gpu_effects(fit, comparison = "odds"), "`comparison`")
  expect_input_error(gpu_effects(fit, ndraws = 5), "`ndraws`")
  for (by in list(1, list(1:3), list(a = 1:3), count ~ age, character())) {
    expect_input_error(gpu_effects(fit, by = by), "`by`")
  }
  expect_input_error(gpu_effects(fit, by = "absent"), "absent")
  for (weights in list(NA, 1:3, -data$age, 0 * data$age, replace(data$age, 1, NA), "region")) {
    expect_input_error(gpu_effects(fit, weights = weights), "`weights`")
  }
  new <- function(rows) gpu_effects(fit, newdata = rows)
  expect_input_error(new(1:3), "`newdata`")
  expect_input_error(new(data[0, ]), "no rows")
  expect_input_error(new(data["age"]), "lacks `region`")
  expect_input_error(new(transform(data, region = "z")), "new levels")
  expect_input_error(new(transform(data, age = as.character(age))), "`age` has levels")
  expect_equal(new(transform(data, age = replace(age, 1, NA))), new(data[-1, ]))
  posterior <- gpu_glm(count ~ age + group, poisson, claims(1e4), method = "bayes", seed = 1)
  expect_input_error(gpu_effects(posterior, by = list(row = 1:1e4)), "too many effects")
})

test_on_devices("the effects of a posterior are computed for each draw", {
  rows <- transform(data[1:150, ], w = w + 0.5)
  cases <- list(
    list(event ~ age * sex + log(dose + 1) + offset(dose / 9), binomial),
    list(count ~ age + region + treated, poisson), list(size ~ age * sex + I(dose^2), gaussian)
  )
  for (case in cases) {
    for (sparse in c(FALSE, TRUE)) {
      fit <- suppressWarnings(gpu_glm(
        case[[1]], case[[2]], rows, w, method = "nuts", seed = 1, warmup = 20, draws = 5,
        max_treedepth = 4, sparse = sparse
      ))
      draws <- as.matrix(fit)[2 * 1:10, seq_along(coef(fit))]
      for (request in list(list(), list(by = "smokes"), list(comparison = "ratio"))) {
        effects <- effects_with(fit, c(request, ndraws = 10))
        expected <- vapply(seq_len(nrow(effects)), FUN.VALUE = numeric(10), function(k) {
          own <- if (is.null(request$by)) rows else rows[rows$smokes == effects$smokes[[k]], ]
          effect_by_draw(effects[k, ], rows, own, function(changed) {
            frame <- model.frame(case[[1]], changed, xlev = fit$xlevels)
            eta <- model.matrix(case[[1]], frame) %*% t(draws) + (model.offset(frame) %||% 0)
            colSums(case[[2]]()$linkinv(eta) * own$w) / sum(own$w)
          })
        })
        expect_equal(unname(attr(effects, "draws")), unname(expected), tolerance = 1e-6)
        expect_equal(effects$estimate, colMeans(expected), tolerance = 1e-6)
      }
    }
  }
})

test_on_devices("varying slopes count in cells, ratios and new rows", {
  rows <- transform(data[1:150, ], firm = firm %% 5)
  fit <- suppressWarnings(gpu_glm(
    count ~ age + (I(age - mean(age)) + smokes | firm), poisson, rows,
    method = "nuts", seed = 1, warmup = 20, draws = 3, max_treedepth = 4
  ))
  draws <- as.matrix(fit)
  average <- function(changed) {
    z <- cbind(1, changed$age - mean(rows$age), changed$smokes)
    own <- draws[, fit$origin$groups[[1]]$effect_places]
    eta <- cbind(1, changed$age) %*% t(draws[, 1:2]) + Reduce(`+`, lapply(1:3, function(k) {
      z[, k] * t(own[, 3 * changed$firm + k])
    }))
    colMeans(exp(eta))
  }
  young <- subset(rows, age < median(age))
  for (comparison in c("difference", "ratio")) {
    effects <- gpu_effects(fit, by = "sex", newdata = young, comparison = comparison)
    expected <- vapply(seq_len(nrow(effects)), FUN.VALUE = numeric(12), function(k) {
      effect_by_draw(effects[k, ], rows, young[young$sex == effects$sex[[k]], ], average)
    })
    expect_identical(unique(effects$term), c("age", "smokes"))
    expect_equal(unname(attr(effects, "draws")), unname(expected), tolerance = 1e-6)
  }
})
