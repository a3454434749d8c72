point <- c(a = 0.31, b = 0.57, c = 0.78, d = -0.42)

data_of_rows <- function(n) {
  list(
    n = n, x = matrix(rnorm(3 * n), n, dimnames = list(NULL, c("u", "v", "w"))), y = rnorm(n),
    g = sample(4, n, TRUE), f = factor(sample(letters[1:3], n, TRUE)), o = sample(n),
    d = data.frame(u = rnorm(n), v = runif(n))
  )
}

# Each has steps as long as the data, which run on a device if there are enough rows.
row_cases <- alist(
  x %*% p[1:3], drop(x %*% p[-1]) * y, crossprod(x, exp(p[1] * y)), crossprod(x * p[2]),
  tcrossprod(x, rbind(p[1:3], p[2:4])), (p[1] * y) %*% x, t(x * p[1]) %*% (x + p[2]),
  tcrossprod(t(exp(x * p[1])), t(x + p[2])), outer(y, p), outer(y, p, "-"), y %o% p[1:2],
  outer(y, p[1:2], function(y, m) dnorm(y, m)), sweep(x, 2, p[1:3]), sweep(x * p[1], 1, y, "*"),
  rowSums(exp(x * p[1])), colSums(exp(x * p[1])), rowMeans(x^2 * p[2]), colMeans(sin(x + p[3])),
  apply(x * p[1] + p[2], 1, max), apply(exp(x * p[1]), 2, min), apply(x * p[1] + 1, 1, prod),
  apply(x * p[1], 2, cumsum), apply(exp(x * p[1]), 2, mean), cumsum(exp(y * p[1])) / n,
  rev(cumsum(rev(exp(y * p[1])))) / n, cumprod(1 + y * p[1] / n), cummax(y * p[1]),
  p[g] * y, exp(y * p[1])[o], exp(y * p[1])[y > 0], exp(y * p[1])[-1], diff(exp(y * p[1])),
  rowsum(exp(y * p[1]), g), rowsum(x * p[1] + p[2], f), rowsum(exp(y * p[1]), o %/% 2),
  ave(exp(y * p[1]), f), tapply(exp(y * p[1]), list(f, y > 0), sum),
  sapply(split(y * p[1], g), mean),
  cbind(1, y * p[1], exp(x * p[2])), rbind(y * p[1], p[2]), c(0, y * p[1], p),
  (x * p[1])[cbind(seq_len(n), pmin(g, 3))], t(exp(x * p[1])), rep(p, length.out = n) * y,
  matrix(p[1:3], n, 3, byrow = TRUE) * x, replace(y, y > 0, p[1]), c(min(y * p[1]), max(y + p[2])),
  c(var(y * p[1] + x[, 1]), sd(exp(y * p[1]))), cov(x * p[1] + p[2] * y),
  scale(x * p[1], FALSE, 1:3),
  y - mean(exp(y * p[1])), weighted.mean(y, exp(p[1] * y)), pmax(y * p[1], x[, 1] * p[2] - 9, -9),
  ifelse(y > 0, exp(p[1] * y), p[2]), mahalanobis(x, p[1:3], diag(exp(p[1:3]))),
  with(d, u * p[1] + v^p[2]), transform(d, m = u * p[1])$m, as.matrix(d) %*% p[1:2],
  stats::filter(y * p[1], p[2:3], sides = 1)[-1]
)

test_that("steps over few rows have the right derivatives", {
  set.seed(1)
  data <- data_of_rows(41)
  for (code in row_cases) expect_derivatives(code, point, data, step = 1e-3)
})

test_on_devices("steps over many rows have the right derivatives on a device", {
  data <- data_of_rows(4101)
  # The greatest of thousands changes within a step of the differences.
  has_near_kinks <- grepl("max|min", vapply(row_cases, deparse1, ""))
  chosen <- row_cases[!has_near_kinks | grepl("cbind", vapply(row_cases, deparse1, ""))]
  for (code in c(chosen, quote(apply(cbind(y * p[1], y * p[2] + 9), 1, max)))) {
    found <- expect_derivatives(code, point, data, device)
    expect_identical(found$device, device)
  }
})

test_on_devices("steps on resident data have the value of plain R and the same gradient", {
  data <- data_of_rows(4101)
  local_residence()
  on_resident_data <- 0
  for (code in row_cases) {
    f <- users_function(bquote(sum(sin(.(code)))), data)
    model <- own_model(point, f, list())
    model$resident <- resident_data(model)
    value <- tryCatch(resident_value(model, point), gpubase_unrecordable = function(cause) NULL)
    release_resident(model$resident)
    if (is.null(value)) next
    on_resident_data <- on_resident_data + 1
    expect_equal(value, f(point), tolerance = 1e-10, label = deparse1(code))
    expect_equal(
      unname(gpu_gradient(f)(point)), recorded_derivatives(f, point, "cpu")$gradient,
      tolerance = 1e-9, label = deparse1(code)
    )
  }
  expect_gt(on_resident_data, 20)
}, devices = setdiff(test_devices(), "cpu"))

small_cases <- alist(
  p["b"], p[["c"]], p[c("d", "a")], p[-2], p[c(TRUE, FALSE)], rev(p), head(p, 2), tail(p, 2),
  append(p, 1, 2), unlist(list(1, list(p[1], p[2:3]), NULL)), rep(p, 4:1), rep_len(p, 7),
  unname(p), as.numeric(p), range(p), prod(p), sum(1, p, 2), max(0, p[1]), cummin(p), sort(p),
  p[order(p)], p[which.max(p)], p[which(p > 0.5)], median(p), diff(p, 2), with(as.list(p), a * b),
  sapply(p, exp), sapply(1:3, function(k) p[k:(k + 1)]), vapply(1:2, function(k) p[k]^k, 0),
  mapply(function(u, v) u * v, p, rev(p)), Reduce(`*`, p, accumulate = TRUE),
  do.call(rbind, lapply(1:2, function(k) p^k)), cbind(a = p, b = 1)[, "a"], array(p, 2:4)[2, , 3],
  aperm(array(p, 2:4), 3:1), diag(p), diag(p[1], 3), diag(matrix(p, 2)), toeplitz(p),
  kronecker(diag(2), matrix(p, 2)), matrix(p, 2) %x% matrix(p, 2), embed(p, 2),
  proportions(exp(p)), factorial(p), lbeta(p[1], p[2]), beta(2, p[3]), lchoose(9 + p[1], 0:2),
  choose(9 + p[1], 0:2), dmultinom(1:3, prob = p[1:3], log = TRUE), stats::dnorm(1, p[1], p[2]),
  stats::filter(1:9 * p[1], p[2:3] / 2, "recursive", init = c(p[4], 1)),
  (function(link = plogis) link(p))(), do.call("sum", list(1, p)), ts(1:4) * p,
  solve(matrix(p, 2)), solve(matrix(p, 2), 1:2), solve(diag(2) + 1, p[1:2]), det(matrix(p, 2)),
  determinant(matrix(p, 2))$modulus, chol(crossprod(matrix(p, 2)) + diag(2)),
  chol(matrix(c(2 + p[1], 9, p[2], 1 + p[3]), 2)), chol2inv(chol(toeplitz(c(2, p[1:2])))),
  backsolve(matrix(p, 2), p[1:2]), backsolve(matrix(p, 2), diag(2), transpose = TRUE),
  forwardsolve(matrix(p, 2), 1:2), cov2cor(crossprod(matrix(p, 2)) + diag(2)),
  cor(p, 1:4), cor(cbind(p, p^2), cbind(1:4, exp(p))), norm(matrix(p, 2), "F"),
  poly(1:9, 2) %*% p[1:2], Vectorize(function(k) sum(p^k))(1:3),
  p * (is.vector(p) + inherits(p, "numeric") + inherits(cbind(p), "matrix")),
  p * length(class(cbind(p))), ifelse(c(TRUE, TRUE), p, p[0]),
  p * (is.unsorted(p) + 2 * is.unsorted(p[c(1, 1)], strictly = TRUE) + 4 * is.unsorted(sort(p))),
  qr.resid(qr(cbind(1, 1:4, 2:5)), p), qr.coef(qr(cbind(1, 1:4)), cbind(p, p^2)),
  unlist(lm.fit(cbind(a = 1, b = 1:4), p)[c("coefficients", "residuals", "fitted.values")]),
  lm.fit(cbind(a = 1, b = 1:4), p)$coefficients[["b"]]
)

test_that("each way to index, combine and solve has the right derivatives", {
  for (code in small_cases) expect_derivatives(code, point, step = 1e-3)
})

test_that("assignments, loops and tests have the right derivatives", {
  programs <- alist({
    h <- numeric(9)
    h[1] <- p[1]
    for (t in 2:9) h[t] <- p[2] * sin(h[t - 1]) + p[3]
    h
  }, {
    m <- matrix(0, 3, 2, dimnames = list(NULL, c("u", "v")))
    m[, "v"] <- p[1:3]
    m[2, ] <- m[2, ] + p[4]
    m[[3, 1]] <- p[1]^2
    diag(m) <- diag(m) * p[2]
    m[lower.tri(m)] <- exp(m[lower.tri(m)])
    m
  }, {
    grown <- NULL
    for (k in 1:3) grown[k] <- p[k]^k
    grown["more"] <- p[4]
    for (k in 1:2) grown <- c(grown, grown[k] * p[k])
    grown
  }, {
    old <- new <- p
    new[2] <- p[1]^2
    newer <- new
    newer[2:3] <- new[3:2]
    c(old, newer, new, old)
  }, {
    d <- data.frame(u = 1:3, v = 0)
    d$m <- p[1:3]
    d[2, "v"] <- p[4]
    d[["w"]] <- d$m * d$u
    rowSums(d[c("v", "w")]) + d[3, "m"]
  }, {
    q <- p
    q[q < 0] <- 0.1
    z <- c(1, 2, 3, 4)
    z[p > 0.5] <- log(p[p > 0.5]) * z[p > 0.5]
    unname(q) * z
  }, {
    if (p[1] <= 0 || any(p > 1) || !all(is.finite(p)) || anyNA(p)) return(Inf)
    if (isTRUE(p[2] > 0.5)) p^3 else p
  }, {
    tryCatch(chol(matrix(c(p[4], 0, 0, 1), 2)), error = function(error) p^2)
  }, {
    total <- 0
    for (value in p) for (k in 1:2) total <- total * value + k
    total
  }, {
    parts <- list(mean = p[1], sds = exp(p[2:3]))
    parts$sds[2] <- parts$sds[1] * 2
    dnorm(1:2, parts$mean, parts$sds)
  })
  for (code in programs) expect_derivatives(code, point, step = 1e-3)
})

test_that("a mask over rows needs no new recording, and a test gets one for each branch", {
  recordings_of <- function(code) {
    f <- users_function(code, list(y = 1:20 / 10))
    model <- own_model(0.5, f, list())
    objective <- recorded_objective(model, plain_values(model))
    points <- c(0.55, 1.25, 0.15, 1.85, 0.95)
    found <- cpp_objective_gradients(objective$pointer, rbind(points))
    expect_equal(found[2, ], vapply(points, f, 0))
    expect_equal(found[1, ], vapply(points, function(p) differences_of(f, p)[[1]], 0))
    objective$recordings
  }
  expect_identical(recordings_of(quote(sum(exp(y[y > p] - p)) + mean((y - p)[y < p]^2))), 1)
  expect_identical(recordings_of(quote(sum(replace(y * p, y > p, 0)))), 1)
  expect_identical(recordings_of(quote(if (p > 1) p^2 else exp(p))), 2)
  expect_identical(recordings_of(quote(p^2 * length(y[y > p]))), 5)
})

# Each form keeps its values moderate, and `.` is any smaller expression.
compositions <- alist(
  . + ., . - ., . * ., . / (2 + .^2), tanh(.), sin(.), log1p(.^2), exp(-.^2), plogis(.), pnorm(.),
  sqrt(1 + .^2), (1 + .^2)^sin(.), lgamma(2 + sin(.)), rev(.), cumsum(.) / 3, mean(.) + p,
  .[c(2, 2, 1, 4)], c(matrix(., 2) %*% matrix(., 2)), ifelse(c(TRUE, FALSE, FALSE, TRUE), ., .),
  c(solve(diag(3, 2) + tanh(matrix(., 2)))), c(chol(diag(2) + crossprod(matrix(., 2)))),
  c(t(matrix(., 2))), replace(., 3, sum(.)), cumprod(sin(.)), rowSums(outer(., .)) / 4,
  ave(., c(1, 2, 1, 1)), dgamma(2, 1 + .^2, 2, log = TRUE), pgamma(1 + .^2, 1 + .^2)
)

leaves <- alist(p, p, rev(p), c(1, -2, 0.5, 0))

composition <- function(depth) {
  fill <- function(code) {
    if (identical(code, quote(.))) {
      return(if (depth == 0) sample(leaves, 1)[[1]] else composition(depth - 1))
    }
    if (is.call(code)) as.call(lapply(code, fill)) else code
  }
  fill(sample(compositions, 1)[[1]])
}

test_that("generated compositions of the rules have the right derivatives", {
  set.seed(1)
  for (turn in 1:120) expect_derivatives(composition(sample(1:3, 1)), unname(point), step = 1e-3)
})

test_that("a value that outlives its recording is an ordinary number", {
  home <- new.env()
  f <- function(p) {
    home$kept <- exp(p)
    sum(home$kept)
  }
  model <- own_model(c(0, 1), f, list())
  objective <- recorded_objective(model, function(point) sum(exp(point)))
  gradient_at(objective, c(0, 1))
  release_objective(objective)
  gc()
  expect_equal(as.vector(rev(home$kept) * 2), 2 * exp(1:0))
  expect_equal(as.vector(sum(home$kept[2], mean(home$kept))), exp(1) + mean(exp(0:1)))
})
