# Hu et al. (2021), Table 4, BRE+CE: AUC .917 on GIDS-FB8K.
# The paper gives no settings. These are those of its released script, which is for NYT-FB60K.
# bagre embed DIR/entity_embedding.npy --entity2id DIR/entity2id.json -o vectors
# bagre train recipes/hu2021-gids-fb8k-ce.yaml --data_dir DIR --entity_embeddings vectors
method: ce
dataset_name: gids-fb8k
model_name_or_path: google-bert/bert-base-uncased
per_device_train_batch_size: 128
max_bag_size: 30
max_length: 100
classifier_dropout: 0.5
warmup_steps: 500
num_train_epochs: 15
learning_rate: 3e-5
head_learning_rate: 3e-5
