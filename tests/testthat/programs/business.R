# Each program is a function whose defaults are its data.
list(
  option_price = function(shocks = matrix(rnorm(4000), 20)) {
    paths <- 100 * exp(apply(0.002 + 0.04 * shocks, 2, cumsum))
    payoff <- pmax(colMeans(paths) - 100, 0)
    sprintf("%.4f +/- %.4f", mean(payoff), sd(payoff) / sqrt(length(payoff)))
  },
  portfolio = function(prices = unclass(EuStockMarkets)[1:200, ]) {
    returns <- diff(log(prices))
    weights <- solve(cov(returns), rep(1, ncol(returns)))
    weights <- weights / sum(weights)
    if (any(weights < 0) && weights[1] < 1) weights[weights < 0] <- 0
    wealth <- cumprod(c(1, 1 + returns %*% weights))
    list(weights, max(1 - wealth / cummax(wealth)), quantile(returns %*% weights, 0.05))
  },
  page_rank = function(links = matrix(rbinom(144, 1, 0.3), 12)) {
    diag(links) <- 1
    moves <- t(links / rowSums(links))
    score <- rep(1 / nrow(links), nrow(links))
    for (turn in 1:30) score <- 0.15 / nrow(links) + 0.85 * moves %*% score
    LETTERS[order(score, decreasing = TRUE)]
  },
  neural_network = function(x = scale(as.matrix(iris[1:4])), label = as.integer(iris$Species),
                            first = matrix(rnorm(20), 4), second = matrix(rnorm(15), 5)) {
    wanted <- diag(3)[label, ]
    for (turn in 1:10) {
      hidden <- tanh(x %*% first)
      odds <- exp(hidden %*% second)
      error <- (odds / rowSums(odds) - wanted) / nrow(x)
      first <- first - t(x) %*% (error %*% t(second) * (1 - hidden^2))
      second <- second - t(hidden) %*% error
    }
    table(guess = max.col(odds, "first"), label)
  },
  recommender = function(ratings = matrix(sample(c(NA, 1:5), 60, TRUE), 10),
                         items = matrix(runif(12), 6)) {
    users <- t(sapply(seq_len(nrow(ratings)), function(i) {
      seen <- !is.na(ratings[i, ])
      known <- items[seen, , drop = FALSE]
      solve(crossprod(known) + diag(2), crossprod(known, ratings[i, seen]))
    }))
    list(tcrossprod(users, items), complete.cases(ratings), nrow(na.omit(ratings)))
  },
  search_engine = function(counts = matrix(rpois(48, 1), 8, dimnames = list(letters[1:8], NULL))) {
    weighted <- sweep(counts, 2, log(nrow(counts) / (1 + colSums(counts > 0))), "*")
    unit <- weighted / sqrt(rowSums(weighted^2))
    likeness <- tcrossprod(unit)
    likeness[lower.tri(likeness, diag = TRUE)] <- NA
    list(isSymmetric(tcrossprod(unit)), names(sort(likeness["a", ], decreasing = TRUE)))
  },
  queue = function(gaps = rexp(25), service = rexp(25, 1.3)) {
    wait <- 0 * gaps
    for (i in 2:length(gaps)) wait[i] <- max(0, wait[i - 1] + service[i - 1] - gaps[i])
    list(wait, rle(as.vector(wait > 0))$lengths, findInterval(cumsum(gaps), c(0, 5, 10)))
  },
  sales_report = function(amount = round(rlnorm(40, 3), 2), shop = sample(3, 40, TRUE)) {
    sales <- data.frame(amount, shop = c("north", "south", "west")[shop], is_large = amount > 30)
    sales$share <- amount / sum(amount)
    list(
      aggregate(amount ~ shop, sales, sum), xtabs(~ shop + is_large, sales), rowsum(amount, shop),
      format(subset(sales, share > 0.05)), do.call(rbind, lapply(split(amount, shop), range))
    )
  },
  shortest_routes = function(cost = matrix(sample(20, 36, TRUE), 6)) {
    for (via in seq_len(nrow(cost))) cost <- pmin(cost, outer(cost[, via], cost[via, ], "+"))
    route <- 1
    while (length(route) < 6) {
      left <- setdiff(1:6, route)
      route <- c(route, left[which.min(cost[tail(route, 1), left])])
    }
    list(route, sum(cost[cbind(head(route, -1), route[-1])]))
  },
  loan = function(flows = c(-1000, rep(120, 10)), ages = c(30, 45, 60)) {
    value <- function(rate) sum(flows / (1 + rate)^(seq_along(flows) - 1))
    chance <- sapply(ages, function(age) integrate(function(t) exp(-t * age / 900), 0, 10)$value)
    stopifnot(flows[-1] > 0, is.numeric(flows), !is.null(flows))
    list(
      round(uniroot(value, c(0, 1))$root, 5), chance, paste0(ages, ": ", format(chance, digits = 3))
    )
  }
)
