//! The words that tell one kind of task from another.
#![cfg_attr(rustfmt, rustfmt::skip)]

use crate::domain::spec::words::Phrases;

pub const AND: Phrases = Phrases(&["and", "&", "+", "y", "e", "et", "und", ","]);

// Work that changes the project.

pub const WRITES: Phrases = Phrases(&[
    "write", "add", "create", "implement", "build", "develop", "author", "escribir", "crear",
    "agregar", "añadir", "implementar", "escrever", "criar", "adicionar", "écrire", "créer",
    "ajouter", "implémenter", "написать", "добавить", "создать", "реализовать",
]);
pub const CHANGES: Phrases = Phrases(&[
    "update", "fix", "remove", "delete", "refactor", "replace", "rename", "move", "migrate",
    "modify", "change", "extend", "configure", "set up", "setup", "install", "integrate", "wire",
    "define", "document", "generate", "optimize", "optimise", "improve", "enhance", "support",
    "allow", "enable", "disable", "handle", "save", "store", "load", "restore", "resume", "persist",
    "make", "convert", "extract", "introduce", "expose", "rewrite", "clean up", "address",
    "resolve", "adjust", "prepare", "design", "return", "reject", "throw", "raise", "emit", "show",
    "display", "use", "automate", "actualizar", "corregir", "configurar", "atualizar", "corrigir",
    "mettre à jour", "corriger", "configurer", "实现", "添加", "创建", "编写", "新增", "修复", "更新",
    "修改", "删除", "重构", "配置",
]);
pub const CHANGES_CJK: Phrases = Phrases(&[
    "実装", "実装する", "作成", "作成する", "追加", "追加する", "修正", "修正する", "更新", "更新する",
    "削除", "削除する", "変更", "変更する", "구현", "작성", "추가", "수정",
]);
pub const IMPLEMENTS: Phrases = Phrases(&[
    "implement", "then fix", "green:", "make them pass", "make it pass", "implementar",
]);
pub const IMPLEMENTS_TOO: Phrases = Phrases(&[
    "and implement", "and fix", "and update", "and add", "and create", "and write", "and remove",
    "and refactor", "and document", "and optimize", "and resolve", "and address", "and clean",
    "and cleanup", "and polish", "and documentation", "and commit", "and wire", "then implement",
    "then fix", "then add", "then remove", ", fix", "; fix", ", update", "; update", ", add", "; add",
]);

// Checkpoints.

pub const CHECKPOINT: Phrases = Phrases(&[
    "checkpoint", "punto de control", "ponto de verificação", "ponto de controle",
    "point de contrôle", "kontrollpunkt", "контрольная точка", "チェックポイント", "检查点", "檢查點",
    "체크포인트",
]);
pub const FINAL: Phrases = Phrases(&["final", "finale"]);

// Work for a person.

pub const MANUAL_OPENING: Phrases = Phrases(&[
    "manually", "manual:", "manual)", "manual]", "manual -", "manual —", "manual step", "human:",
    "ask the user", "get approval", "obtain approval", "get sign-off", "obtain sign-off", "手動で",
]);
pub const MANUAL_WORK: Phrases = Phrases(&[
    "manual test", "manual tests", "manual testing", "manual verification", "manual validation",
    "manual qa", "manual check", "manual checks", "manual smoke", "manual review", "manual e2e",
    "manual end-to-end", "manual acceptance", "manual integration test…", "manual ui test…",
    "manual browser", "manual visual", "manual steps", "(manual)", "[manual]",
    "user acceptance testing", "prueba manual", "pruebas manuales", "verificación manual",
    "teste manual", "testes manuais", "validação manual", "test manuel", "tests manuels",
    "manueller test", "ручное тестирование", "手動テスト", "手動確認", "手動検証", "手動動作確認",
    "目視確認", "実機確認", "手动测试", "手动验证", "人工验证", "手工测试", "수동 테스트",
]);
pub const BY_HAND: Phrases = Phrases(&["manually", "by hand", "manualmente", "manuellement"]);
pub const AUTOMATED: Phrases = Phrases(&["automated", "automatic", "自動", "自动"]);
pub const DEPLOYS: Phrases = Phrases(&[
    "deploy", "publish", "release", "roll out", "submit", "desplegar", "déployer", "部署到", "发布到",
]);
pub const LIVE_TARGET: Phrases = Phrases(&[
    "to production", "to prod", "to staging", "to the production", "to the staging", "to vercel",
    "to netlify", "to heroku", "to railway", "to render", "to aws", "to npm", "to pypi",
    "to crates.io", "to the app store", "to app store", "to testnet", "to mainnet", "a producción",
    "en producción", "en production", "生产",
]);

// Tests.

pub const TESTS: Phrases = Phrases(&[
    "tests", "test", "pruebas", "prueba", "testes", "teste", "тесты", "тест", "テスト", "测试", "測試",
    "테스트",
]);
pub const TESTING: Phrases = Phrases(&["test", "probar", "testar", "tester"]);
/// What can stand before "tests".
pub const TEST_SORTS: Phrases = Phrases(&[
    "unit", "integration", "property", "property-based", "contract", "e2e", "end-to-end",
    "regression", "component", "snapshot", "acceptance", "failing",
]);
/// What makes "test" a mere adjective.
pub const TEST_SUPPORT: Phrases = Phrases(&[
    "infrastructure", "framework", "environment", "config…", "setup", "runner…", "harness",
    "helper…", "util…", "fixture…", "data", "database", "director…", "folder…", "structure",
    "script…", "command…", "plan", "report…", "result…", "mode", "button", "page", "endpoint",
    "user…", "account…", "doc…", "execut…", "generat…", "pipeline", "automation", "dependenc…",
    "project", "scaffold…", "stub…", "double…", "mock…", "server", "client", "connection", "output",
    "discovery", "detect…", "selection", "status", "name…", "tag…", "filter…", "failure…", "scene…",
    "coverage report…", "suite runner", "job…", "workflow…", "step…", "stage…", "target…", "id", "ids",
]);
/// After these, "tests" is no longer what the verb makes.
pub const LEAVES_OBJECT: Phrases = Phrases(&[
    "with", "for", "to", "in", "that", "from", "of", "on", "into", "using", "including", "so",
    "when", "which", "con", "com", "para", "avec", "pour", "(", ":",
]);
pub const TESTS_CJK: Phrases = Phrases(&["テスト", "测试", "測試", "테스트"]);
pub const WRITES_TESTS_CJK: Phrases = Phrases(&[
    "テストを作成", "テストの作成", "テスト作成", "テストを追加", "テストの追加", "テスト追加", "テストを実装",
    "テストの実装", "テスト実装", "テストを書", "テストケースを追加", "编写", "添加测试", "테스트 작성",
    "테스트 추가",
]);
pub const TEST_SORTS_CJK: Phrases = Phrases(&[
    "単体テスト", "ユニットテスト", "統合テスト", "結合テスト", "プロパティテスト", "e2eテスト", "单元测试",
    "集成测试", "属性测试", "단위 테스트", "통합 테스트", "속성 테스트",
]);
pub const TEST_SUPPORT_CJK: Phrases = Phrases(&[
    "テスト環境", "テスト基盤", "テストデータ", "テスト実行", "テストを実行", "テストの実行", "测试框架",
    "测试环境", "测试数据", "测试脚本", "运行", "실행",
]);
pub const JOINED_CJK: Phrases = Phrases(&["実装と", "実装し", "作成し", "追加し", "实现", "修正", "更新"]);

// Tests that are meant to fail.

pub const RED_TAG: Phrases = Phrases(&["red:", "red -", "red —", "red]", "red)", "red phase"]);
pub const RED_TITLE: Phrases = Phrases(&[
    "failing test…", "failing unit test…", "failing integration test…", "failing regression test…",
    "failing contract test…", "failing property test…", "bug condition exploration", "red:",
    "(red)", "[red]", "red phase", "失敗するテスト", "失败的测试", "실패하는 테스트",
]);
pub const TESTS_FIRST: Phrases = Phrases(&["tests first", "test first", "test-first", "测试先行", "测试优先"]);
pub const MUST_FAIL: Phrases = Phrases(&[
    "test must fail", "tests must fail", "must fail on unfixed", "must fail before",
    "must fail first", "must fail initially", "should fail initially", "should fail before",
    "fail on unfixed", "fails on unfixed", "fail on the unfixed", "fails on the unfixed",
    "outcome: test fails", "outcome: tests fail", "ensure they fail", "ensure it fails before",
    "confirm they fail", "verify they fail", "watch them fail", "watch it fail", "(must fail)",
    "失敗することを確認", "必须失败",
]);
pub const MUST_PASS: Phrases = Phrases(&[
    "outcome: test passes", "outcome: tests pass", "must pass on unfixed", "preservation test…",
    "preservation property test…",
]);

// Work that changes nothing.

pub const CHECKS: Phrases = Phrases(&[
    "verify", "confirm", "double-check", "check that", "ensure all tests", "ensure that all tests",
    "ensure tests pass", "make sure all tests", "verificar", "confirmar", "vérifier", "проверить",
    "убедиться", "确认", "确保所有测试",
]);
/// These order new behaviour ("Validate the email") as often as a check.
pub const LOOSE_CHECKS: Phrases = Phrases(&["ensure", "validate", "check", "验证"]);
pub const OUTCOME: Phrases = Phrases(&[
    "tests pass", "tests still pass", "still pass", "still passes", "no regression…",
    "build succeeds", "builds successfully", "测试通过",
]);
pub const RUNS: Phrases = Phrases(&[
    "run", "re-run", "rerun", "execute", "ejecutar", "executar", "rodar", "exécuter", "lancer",
    "запустить", "运行",
]);
pub const RUNNABLE_CHECKS: Phrases = Phrases(&[
    "test", "tests", "suite", "checks", "check", "lint…", "clippy", "typecheck", "type check…",
    "validation", "validate", "verification", "verify", "pytest", "vitest", "jest", "pruebas",
    "testes", "тесты", "测试",
]);
pub const CHECKING: Phrases = Phrases(&[
    "final verification", "final validation", "動作確認", "最終確認", "最終検証", "を確認する", "ことを確認",
    "回帰確認", "テスト実行", "テストの実行", "テストを実行する", "最终验证", "최종 검증",
]);
