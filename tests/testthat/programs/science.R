# Each program is a function whose defaults are its data.
list(
  kalman_filter = function(y = as.vector(Nile)[1:20], move = matrix(c(1, 0, 1, 1), 2)) {
    state <- c(y[1], 0)
    spread <- diag(1e4, 2)
    path <- matrix(NA, length(y), 2)
    for (t in seq_along(y)) {
      state <- move %*% state
      spread <- move %*% spread %*% t(move) + diag(c(100, 1))
      gain <- spread[, 1] / (spread[1, 1] + 15000)
      state <- state + gain * (y[t] - state[1])
      spread <- spread - outer(gain, spread[1, ])
      path[t, ] <- state
    }
    path
  },
  heat_equation = function(u = outer(1:12, 1:12, function(i, j) as.numeric(i + j > 14))) {
    inner <- 2:(nrow(u) - 1)
    for (step in 1:15) {
      around <- u[inner - 1, inner] + u[inner + 1, inner] + u[inner, inner - 1] +
        u[inner, inner + 1]
      u[inner, inner] <- around / 4
      u[1, ] <- u[2, ]
    }
    u
  },
  planets = function(place = matrix(rnorm(15), 5), mass = runif(5)) {
    speed <- 0 * place
    for (step in 1:5) {
      cubes <- as.matrix(dist(place))^3
      diag(cubes) <- Inf
      for (axis in 1:3) {
        pull <- outer(place[, axis], place[, axis], "-") / cubes
        speed[, axis] <- speed[, axis] - 0.01 * pull %*% mass
      }
      place <- place + 0.01 * speed
    }
    place
  },
  epidemic = function(state = c(s = 0.99, i = 0.01, r = 0), rates = c(0.5, 0.1)) {
    slope <- function(y) {
      infections <- rates[1] * y["s"] * y["i"]
      c(-infections, infections - rates[2] * y["i"], rates[2] * y["i"])
    }
    history <- state
    while (state["r"] < 0.05) {
      state <- state + slope(state + slope(state) / 2)
      history <- rbind(history, state, deparse.level = 0)
    }
    history
  },
  spectrum = function(signal = sin(1:128 / 2) + rnorm(128, sd = 0.1)) {
    waves <- fft(signal - mean(signal))
    power <- Mod(waves[2:64])^2
    waves[abs(waves) < 10] <- 0
    list(
      which.max(power), Re(fft(waves, inverse = TRUE)) / length(waves),
      as.vector(stats::filter(signal, rep(1 / 3, 3))), drop(acf(signal, 3, plot = FALSE)$acf)
    )
  },
  game_of_life = function(alive = matrix(runif(100) < 0.4, 10)) {
    up <- c(nrow(alive), 2:nrow(alive) - 1)
    down <- c(2:nrow(alive), 1)
    for (step in 1:4) {
      columns <- alive + alive[up, ] + alive[down, ]
      count <- columns + columns[, up] + columns[, down] - alive
      alive <- count == 3 | alive & count == 2
    }
    apply(ifelse(alive, "#", "."), 1, paste, collapse = "")
  },
  alignment = function(a = utf8ToInt("GATTACA"), b = utf8ToInt("GCATGC"), score = matrix(0, 8, 7)) {
    score[, 1] <- -(0:length(a))
    score[1, ] <- -(0:length(b))
    for (i in seq_along(a)) {
      for (j in seq_along(b)) {
        gain <- if (a[i] == b[j]) 1 else -1
        score[i + 1, j + 1] <- max(score[i, j] + gain, score[i, j + 1] - 1, score[i + 1, j] - 1)
      }
    }
    list(score, intToUtf8(rev(a)))
  },
  species_diversity = function(counts = matrix(rpois(80, 2), 10)) {
    shares <- prop.table(counts, 1)
    tree <- hclust(dist(sqrt(shares)), "average")
    list(
      -rowSums(shares * log(shares), na.rm = TRUE), cutree(tree, 3),
      abs(cmdscale(dist(shares, "manhattan"))), suppressWarnings(chisq.test(counts))$p.value
    )
  },
  kriging = function(x = 1:10 / 2, y = sin(1:10 / 2), new = seq(0, 5, 0.25)) {
    kernel <- function(a, b) exp(-outer(a, b, "-")^2)
    root <- chol(kernel(x, x) + diag(1e-3, length(x)))
    weights <- backsolve(root, forwardsolve(t(root), y))
    cbind(mean = c(kernel(new, x) %*% weights), spline = splinefun(x, y)(new), approx(x, y, new)$y)
  },
  image_compression = function(picture = volcano) {
    parts <- svd(picture, 3, 3)
    rough <- parts$u %*% (parts$d[1:3] * t(parts$v))
    edges <- abs(diff(picture)) > 6
    list(
      norm(picture - rough, "F"), which(edges, arr.ind = TRUE), hist(picture, plot = FALSE)$counts,
      unique(gray(picture[1:3] / max(picture)))
    )
  }
)
