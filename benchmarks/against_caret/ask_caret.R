# Answers the questions in FOLDER/questions.json with caret, into FOLDER/answers.json.
suppressPackageStartupMessages(library(caret))
folder <- commandArgs(trailingOnly = TRUE)[1]

numbers <- function(x) x[vapply(x, is.numeric, TRUE)]
lambdas <- function(fits) lapply(fits, function(fit) fit$lambda)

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
    list(
      output = as.list(numbers(predict(fit, new))),
      lambdas = c(lambdas(fit$bc), as.list(fit$yj), lambdas(fit$et))
    )
  },
  classDist = function(x, y, new, options) {
    fit <- do.call(classDist, c(list(numbers(x), y), options))
    list(output = as.list(as.data.frame(predict(fit, numbers(new)))))
  }
)

answer <- function(question) {
  new <- as.data.frame(arrow::read_feather(file.path(folder, question$file)))
  train <- new[seq_len(question$n_train), ]
  x <- setdiff(names(new), "y")
  tryCatch(
    suppressWarnings(ask[[question$call]](train[x], train$y, new[x], question$options)),
    error = function(error) list(error = conditionMessage(error))
  )
}

questions <- jsonlite::read_json(
  file.path(folder, "questions.json"), simplifyVector = TRUE, simplifyDataFrame = FALSE,
  simplifyMatrix = FALSE
)
jsonlite::write_json(
  list(caret = as.character(packageVersion("caret")), answers = lapply(questions, answer)),
  file.path(folder, "answers.json"), digits = I(17), na = "string"
)
