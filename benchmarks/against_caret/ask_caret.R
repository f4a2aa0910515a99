# Answers questions with caret: a line of JSON in, a line of JSON out.
suppressPackageStartupMessages(library(caret))
library(splines)

numbers <- function(x) x[vapply(x, is.numeric, TRUE)]

ask <- list(
  nearZeroVar = function(x, y, new, options) {
    as.list(do.call(nearZeroVar, c(list(x, saveMetrics = TRUE), options)))
  },
  cor = function(x, y, new, options) {
    as.list(as.data.frame(cor(numbers(x), use = options$use)))
  },
  findCorrelation = function(x, y, new, options) {
    matrix <- cor(numbers(x), use = "pairwise.complete.obs")
    list(drop = do.call(findCorrelation, c(list(matrix, names = TRUE), options)))
  },
  findLinearCombos = function(x, y, new, options) {
    found <- findLinearCombos(as.matrix(numbers(x)))
    label <- function(positions) names(numbers(x))[positions]
    list(combos = lapply(found$linearCombos, label), remove = label(found$remove))
  },
  preProcess = function(x, y, new, options) {
    fit <- do.call(preProcess, c(list(x, outcome = y), options))
    lapply(numbers(predict(fit, new)), as.vector)
  },
  classDist = function(x, y, new, options) {
    fit <- do.call(classDist, c(list(numbers(x), y), options))
    as.list(as.data.frame(predict(fit, numbers(new))))
  },
  model.matrix = function(x, y, new, options) {
    train <- model.frame(as.formula(options$formula), cbind(x, y), na.action = na.pass)
    terms <- delete.response(terms(train))
    new <- model.frame(terms, new, na.action = na.pass, xlev = .getXlevels(terms, train))
    contrasts <- if (length(options$contrasts)) lapply(options$contrasts, sprintf, fmt = "contr.%s")
    as.list(as.data.frame(model.matrix(terms, new, contrasts)))
  },
  dummyVars = function(x, y, new, options) {
    options$formula <- as.formula(options$formula)
    fit <- do.call(dummyVars, c(options, list(data = cbind(x, y))))
    as.list(as.data.frame(predict(fit, cbind(new, y = 0))))
  },
  lm = function(x, y, new, options) {
    as.list(coef(lm(as.formula(options$formula), cbind(x, y))))
  }
)

answer <- function(question) {
  new <- as.data.frame(arrow::read_feather(question$file, mmap = FALSE))
  train <- new[seq_len(question$n_train), ]
  x <- setdiff(names(new), "y")
  tryCatch(
    suppressWarnings(ask[[question$call]](train[x], train$y, new[x], question$options)),
    error = function(error) list(error = conditionMessage(error))
  )
}

reply <- function(value) writeLines(jsonlite::toJSON(value, digits = I(17), na = "string"))

reply(as.character(packageVersion("caret")))
input <- file("stdin", open = "r")
while (length(line <- readLines(input, n = 1))) reply(answer(jsonlite::fromJSON(line)))
