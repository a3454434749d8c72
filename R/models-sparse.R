# The model matrix of a formula, never dense. Matrix::sparse.model.matrix() fails on terms such as
# splines::ns(x), names the columns of poly() differently, and turns a factor's NA into zeros.

# A fit holds several square matrices of this order on the host, of 800 MB each.
most_sparse_columns <- 10000

check_sparse_width <- function(columns, name) {
  if (columns > most_sparse_columns) {
    stop_input(
      "A sparse design can have at most ", whole_number(most_sparse_columns), " columns, but ",
      name, " has ", whole_number(columns), ". Merge rare levels, or drop columns."
    )
  }
}

# With the attributes of model.matrix().
sparse_design <- function(terms, frame, contrasts) {
  require_matrix()
  layout <- design_layout(terms, frame, contrasts, is_sparse = TRUE)
  blocks <- lapply(layout_terms(layout), function(term) {
    term_columns(layout$variables[term$variables], term$names, term$codes)
  })
  ones <- if (layout$has_intercept) list(term_columns(list(rep(1, nrow(frame))), "(Intercept)", 1))
  x <- bind_blocks(c(ones, blocks), row.names(frame))
  attr(x, "assign") <- layout$assign
  attr(x, "contrasts") <- layout$contrasts
  x
}

# A variable's columns. Row r of the data has the entries of column `picks[r]` of `table`.
variable_coding <- function(x, name, code) {
  if (!is.factor(x)) {
    values <- matrix(as.double(x), NROW(x), NCOL(x))
    table <- transposed_sparse(values)
    return(list(table = table, picks = seq_len(nrow(values)), names = column_labels(x, name)))
  }
  coding <- factor_coding(x, code, is_sparse = TRUE)
  list(
    table = transposed_sparse(coding), picks = as.integer(x),
    names = column_labels(coding, name, TRUE)
  )
}

transposed_sparse <- function(x) {
  if (isS4(x)) {
    return(Matrix::t(as_compressed_columns(x, "contrasts")))
  }
  turned <- t(x)
  is_stored <- is.na(turned) | turned != 0
  places <- which(is_stored)
  starts <- c(0L, cumsum(as.integer(colSums(is_stored))))
  new_compressed(
    starts, as.integer((places - 1L) %% ncol(x)), as.double(turned[places]), dim(turned)
  )
}

# The entries of one term, in the order of their rows. The first variable's columns vary fastest.
term_columns <- function(variables, names, codes) {
  count <- NROW(variables[[1]])
  term <- list(rows = seq_len(count), columns = integer(count), values = rep(1, count))
  is_missing <- logical(count)
  for (k in seq_along(variables)) {
    coding <- variable_coding(variables[[k]], names[[k]], codes[[k]])
    is_missing <- is_missing | is.na(coding$picks)
    if (length(variables) > 1 && !is.factor(variables[[k]])) {
      is_missing <- is_missing | !is.finite(rowSums(0 * as.matrix(unclass(variables[[k]]))))
    }
    term <- interact(term, coding)
  }
  if (any(is_missing)) {
    # One NA in the row is enough to stop a fit, and to make a prediction NA.
    is_kept <- !is_missing[term$rows]
    order <- order(c(term$rows[is_kept], which(is_missing)))
    marks <- list(rows = which(is_missing), columns = 0L, values = NA)
    for (part in names(marks)) {
      term[[part]] <- c(term[[part]][is_kept], rep_len(marks[[part]], sum(is_missing)))[order]
    }
  }
  term
}

interact <- function(term, coding) {
  picks <- coding$picks[term$rows]
  starts <- coding$table@p
  counts <- starts[picks + 1L] - starts[picks]
  counts[is.na(picks)] <- 0L
  if (sum(as.double(counts)) > .Machine$integer.max) stop_too_many_entries()
  from <- rep.int(seq_along(counts), counts)
  entries <- starts[picks[from]] + sequence(counts)
  list(
    rows = term$rows[from],
    columns = term$columns[from] + coding$table@i[entries] * max(length(term$names), 1L),
    values = term$values[from] * coding$table@x[entries],
    names = crossed_labels(term$names, coding$names)
  )
}

stop_too_many_entries <- function() {
  stop_input("The model matrix has more than 2^31 - 1 entries, which is too many.")
}

bind_blocks <- function(blocks, row_names) {
  gathered <- function(part) unlist(lapply(blocks, part), use.names = FALSE)
  counts <- gathered(function(block) tabulate(block$columns + 1L, length(block$names)))
  if (sum(as.double(counts)) > .Machine$integer.max) stop_too_many_entries()
  blocks <- lapply(blocks, function(block) c(block, list(order = order(block$columns))))
  new_compressed(
    c(0L, cumsum(as.integer(counts))),
    as.integer(gathered(function(block) block$rows[block$order] - 1L)),
    as.double(gathered(function(block) block$values[block$order])),
    c(length(row_names), length(counts)),
    list(row_names, gathered(function(block) block$names))
  )
}

# Matrix's cbind() adds no column to a matrix without rows.
with_ones <- function(x) {
  count <- nrow(x)
  new_compressed(
    c(0L, x@p + count), c(seq_len(count) - 1L, x@i), c(rep(1, count), x@x), dim(x) + 0:1,
    list(rownames(x), NULL)
  )
}
